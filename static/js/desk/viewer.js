// One image, fitted to the stage. It zooms by key, wheel and pinch, and moves by arrow and drag.
// A large one is shown as its preview until the first zoom, which fetches the original.
import { byId, clamp, element, recall, remember, setText } from "./dom.js";

const MOST_ZOOM = 32;
const ZOOM_STEP = 1.5;
const ARROW_STEP = 80;
// Enlarged beyond both of these, a small image only gets more blurred, and harder to recognise.
const MOST_FITTED_SCALE = 4;
const MOST_FITTED_SIDE = 448;

export class Viewer {
  #frame = byId("picture");
  #item = null;
  #picture = null;
  #original = null; // from when it is asked for
  #zoom = 1;
  #centre = [0.5, 0.5]; // the point of the image in the middle of the frame
  #pointers = new Map();
  #room = [0, 0]; // kept, since asking for it would lay out the page at every image
  #isSharp = false;

  actions = {
    zoom_in: () => this.zoomBy(ZOOM_STEP),
    zoom_out: () => this.zoomBy(1 / ZOOM_STEP),
    pixels: () => this.#sharpen(!this.#isSharp),
  };

  constructor() {
    const frame = this.#frame;
    this.#sharpen(recall("sharp") ?? false);
    new ResizeObserver(() => {
      this.#room = [frame.clientWidth, frame.clientHeight];
      this.#draw();
    }).observe(frame);
    frame.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -100, 100) / 300), event);
    }, { passive: false });
    frame.ondblclick = (event) => this.fit() || this.zoomBy(3, event);
    frame.onpointerdown = (event) => {
      frame.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    };
    frame.onpointermove = (event) => this.#follow(event);
    frame.onpointerup = frame.onpointercancel = ({ pointerId }) => this.#pointers.delete(pointerId);
  }

  #sharpen(isSharp) {
    remember("sharp", (this.#isSharp = isSharp));
    document.querySelector("main").classList.toggle("sharp", isSharp);
    document.querySelector("[data-action=pixels]").ariaPressed = isSharp;
    this.#draw();
  }

  show(item) {
    const shown = item?.isLoaded ? item : null;
    this.#frame.dataset.item = item?.id ?? "";
    if (shown === this.#item) return;
    this.#original?.removeAttribute("src"); // which ends its download
    [this.#item, this.#original, this.#zoom] = [shown, null, 1];
    this.#put(shown?.picture ?? null);
  }

  #put(picture) {
    this.#picture = picture;
    this.#frame.replaceChildren(...(picture ? [picture] : []));
    this.#draw();
  }

  async #fetchOriginal() {
    const { image_url: src, preview_url, picture } = this.#item;
    if (this.#original || src === preview_url) return;
    const original = (this.#original = element("img", { src, alt: picture.alt, draggable: false }));
    const isLoaded = await new Promise((done) => (original.onload = original.onerror = ({ type }) => done(type === "load")));
    // Decoding ahead spares a blank frame. If a browser refuses that, it still draws the image.
    await original.decode().catch(() => {});
    if (original !== this.#original) return;
    if (!isLoaded) this.#original = null; // The next zoom tries again.
    this.#put(isLoaded ? original : picture);
  }

  /** Returns whether the image was zoomed. */
  fit() {
    const wasZoomed = this.#zoom > 1;
    this.zoomBy(0);
    return wasZoomed;
  }

  /** The point under the pointer stays there. */
  zoomBy(factor, pointer) {
    if (!this.#picture) return;
    const box = this.#frame.getBoundingClientRect();
    const offset = pointer ? [pointer.clientX - box.x - box.width / 2, pointer.clientY - box.y - box.height / 2] : [0, 0];
    this.#shift(offset);
    this.#zoom = clamp(this.#zoom * factor, 1, MOST_ZOOM);
    this.#shift(offset.map((each) => -each));
    if (this.#zoom > 1) this.#fetchOriginal();
    this.#draw();
  }

  move(step) {
    if (!this.#picture) return;
    this.#shift(step.map((each) => each * ARROW_STEP));
    this.#draw();
  }

  #follow(now) {
    const before = this.#pointers.get(now.pointerId);
    if (!before || !this.#picture) return;
    this.#pointers.set(now.pointerId, now);
    const other = [...this.#pointers.values()].find((each) => each !== now);
    const gap = ({ clientX, clientY }) => Math.hypot(clientX - other.clientX, clientY - other.clientY) || 1;
    if (other) return this.zoomBy(gap(now) / gap(before), other);
    this.#shift([before.clientX - now.clientX, before.clientY - now.clientY]);
    this.#draw();
  }

  #shift(pixels) {
    const size = this.#size();
    this.#centre = this.#centre.map((share, axis) => share + pixels[axis] / size[axis]);
  }

  /** Screen pixels for each of the image's: a whole number when sharp, so that all are one size. */
  #scale() {
    const { width, height } = this.#item;
    const most = Math.max(MOST_FITTED_SCALE, MOST_FITTED_SIDE / Math.max(width, height));
    const fitted = Math.min(this.#room[0] / width, this.#room[1] / height, most);
    const scale = fitted * devicePixelRatio * this.#zoom;
    return this.#isSharp && scale >= 2 ? Math.floor(scale) : scale;
  }

  #size() {
    const scale = this.#scale() / devicePixelRatio;
    return [this.#item.width * scale, this.#item.height * scale];
  }

  #draw() {
    const room = this.#room;
    if (!this.#picture || !room[0] || !room[1]) return setText(byId("scale"), "");
    const [size, scale] = [this.#size(), this.#scale()];
    const margin = (axis) => Math.min(0.5, room[axis] / size[axis] / 2);
    this.#centre = this.#centre.map((share, axis) => clamp(share, margin(axis), 1 - margin(axis)));
    const start = (axis) => Math.round((room[axis] / 2 - this.#centre[axis] * size[axis]) * devicePixelRatio) / devicePixelRatio;
    Object.assign(this.#picture.style, {
      width: `${size[0]}px`,
      height: `${size[1]}px`,
      left: `${start(0)}px`,
      top: `${start(1)}px`,
      imageRendering: this.#isSharp && scale >= 2 ? "pixelated" : "auto",
    });
    this.#frame.classList.toggle("zoomed", this.#zoom > 1);
    const waiting = this.#original && this.#original !== this.#picture ? ", loading the original…" : "";
    setText(byId("scale"), `${this.#item.width} × ${this.#item.height} pixels, shown at ${+scale.toFixed(scale < 2 ? 2 : 1)}×${waiting}`);
  }
}
