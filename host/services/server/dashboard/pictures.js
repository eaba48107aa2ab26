// Pictures that a person attaches, and those that are shown.

/** @import { Content } from "./types.js" */

import { element } from "./dom.js";

/** Several must fit in one request, and the server scales them to about this anyway. */
const MAX_SIDE_PIXELS = 2000;
const MAX_UNSCALED_BYTES = 1 << 20;
const JPEG_QUALITY = 0.88;
/** A request may have 8 MiB, and its text needs some. */
const MAX_TOTAL_CHARACTERS = 7 << 20;
const MAX_PICTURES = 20;
/** No SVG, which can hold scripts and links. */
const SHOWN_TYPE = /^image\/(png|jpeg|gif|webp)$/;

/** @param {Content} piece */
export function isPicture(piece) {
  return piece.type === "media" && SHOWN_TYPE.test(piece.mime_type);
}

/** The browser tells the format from the bytes. @param {string} base64 @param {string} alt */
export function picture(base64, alt) {
  return element("img", { class: "picture", src: `data:image/png;base64,${base64}`, alt });
}

/** @param {Content[]} content @param {string} alt */
export function pictureRow(content, alt) {
  const shown = content.flatMap((it) => (it.type === "media" && isPicture(it) ? it.base64 : []));
  return shown.length > 0 && element("div", "pictures", ...shown.map((it) => picture(it, alt)));
}

/** Returns a file's picture in base64, at a size that can be sent. @param {File} file */
export async function readPicture(file) {
  const bitmap = await createImageBitmap(file).catch((cause) => {
    const fix = "Attach a PNG, JPEG, GIF or WebP picture, or name a file in the message.";
    throw new Error(`${file.name} is not a picture that can be read. ${fix}`, { cause });
  });
  const isSmall = file.size <= MAX_UNSCALED_BYTES && SHOWN_TYPE.test(file.type);
  const blob = isSmall ? file : await scaled(bitmap);
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    reader.onload = resolve;
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
  return String(reader.result).split(",")[1] ?? "";
}

/** Returns whether pictures in base64 can go in one message. @param {string[]} images */
export function fitInOneMessage(images) {
  const total = images.reduce((sum, image) => sum + image.length, 0);
  return images.length <= MAX_PICTURES && total <= MAX_TOTAL_CHARACTERS;
}

/** @param {ImageBitmap} bitmap */
function scaled(bitmap) {
  const scale = Math.min(1, MAX_SIDE_PIXELS / Math.max(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(
    Math.ceil(bitmap.width * scale),
    Math.ceil(bitmap.height * scale),
  );
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  // A JPEG has no transparency, and would show it as black.
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
}
