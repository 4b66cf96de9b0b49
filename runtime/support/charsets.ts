/** Bytes as text, in the charset that a media type names or else UTF-8. Throws if the charset is unknown. */
export function decodeText(bytes: Uint8Array, mediaType: string, fatal: boolean): string {
  const decoder = new TextDecoder(/charset="?([\w-]+)/i.exec(mediaType)?.[1], { fatal });
  // Unless it streams, Node reads windows-1252 as Latin-1, which has no euro sign.
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}
