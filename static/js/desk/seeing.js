// Whether the input under way can be meant for an image: nobody answers what they have not yet seen.

// Under anyone's reaction time, and under the gap between five answers a second.
const GLANCE_MILLISECONDS = 150;
// The longest and widest that systems take for a double click or a double tap.
const DOUBLE_CLICK_MILLISECONDS = 500;
const DOUBLE_CLICK_PIXELS = 40;

const isSecondClick = (now, before) =>
  now.timeStamp - before.timeStamp < DOUBLE_CLICK_MILLISECONDS && Math.hypot(now.clientX - before.clientX, now.clientY - before.clientY) < DOUBLE_CLICK_PIXELS;

export class Sight {
  #shown = new Map(); // by item: {isLoaded, since}
  #lastAnswerAt = -Infinity;
  #input = { at: 0, needs: Infinity }; // when it began, and how long an image must be shown by then

  constructor() {
    // By the event's own time, since a busy page may get to a key long after it was pressed.
    const inputOf = ({ timeStamp }, needs) => ({ at: timeStamp, needs });
    const listen = (type, listener) => addEventListener(type, listener, { capture: true });
    let [isKeyHeld, lastPress, pressed] = [false, null, this.#input];
    listen("keydown", (event) => {
      isKeyHeld = event.repeat;
      this.#input = inputOf(event, isKeyHeld ? Infinity : GLANCE_MILLISECONDS);
    });
    listen("keyup", () => (isKeyHeld = false));
    listen("pointerdown", (event) => {
      pressed = inputOf(event, lastPress && isSecondClick(event, lastPress) ? DOUBLE_CLICK_MILLISECONDS : GLANCE_MILLISECONDS);
      lastPress = event;
    });
    listen("click", (event) => {
      // With no detail it comes from a screen reader, or from Enter, which clicks again while it is held.
      if (event.detail) this.#input = pressed;
      else if (!isKeyHeld) this.#input = inputOf(event, GLANCE_MILLISECONDS);
    });
  }

  /** `items` are all that are on the stage. One that does not load counts from when that is said. */
  show(items) {
    const before = this.#shown;
    this.#shown = new Map();
    for (const item of items.filter((each) => each?.isLoaded || each?.isBroken)) {
      const isNew = before.get(item)?.isLoaded !== item.isLoaded;
      const sighting = isNew ? { isLoaded: item.isLoaded, since: Infinity } : before.get(item);
      if (isNew) requestAnimationFrame(() => (sighting.since = performance.now()));
      this.#shown.set(item, sighting);
    }
  }

  hasSeen(item) {
    // In the grid the next image is on screen already, but the eye is still on the last.
    const since = Math.max(this.#shown.get(item)?.since ?? Infinity, this.#lastAnswerAt);
    return this.#input.at - since >= this.#input.needs;
  }

  answered() {
    this.#lastAnswerAt = performance.now();
  }
}
