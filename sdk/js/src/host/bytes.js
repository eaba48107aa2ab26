/** @param {Uint8Array<ArrayBuffer>[]} chunks */
export function concatBytes(chunks) {
  if (chunks.length === 1 && chunks[0]) return chunks[0];
  const whole = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}

/** The most that one read asks of the host. */
export const MAX_CHUNK_BYTES = 1n << 20n;
