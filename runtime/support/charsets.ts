/** The form of UTF-16 that the bytes' first two announce, if they do. */
function markedUtf16([first, second]: Uint8Array): string | undefined {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : undefined;
}

/** Bytes as text, in the charset that their mark or a media type names, or else UTF-8. Throws if that is unknown. */
export function inCharset(bytes: Uint8Array, mediaType: string, fatal: boolean): string {
  const decoder = new TextDecoder(markedUtf16(bytes) ?? /charset="?([\w-]+)/i.exec(mediaType)?.[1], { fatal });
  // Unless it streams, Node reads windows-1252 as Latin-1, which has no euro sign.
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}
