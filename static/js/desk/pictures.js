/** A copy of the item, with its picture on the way. `settled` is called when it has loaded, or failed to. */
export function withPicture(item, src, settled) {
  const picture = Object.assign(new Image(), { src, alt: "The image to label", draggable: false });
  const loaded = { ...item, picture, isLoaded: false, isBroken: false };
  picture.onload = picture.onerror = ({ type }) => {
    // Not naturalWidth, which is set a moment before the desk hears of it and shows the picture.
    Object.assign(loaded, { isLoaded: type === "load", isBroken: type === "error" });
    picture.decode().catch(() => {});
    settled();
  };
  return loaded;
}
