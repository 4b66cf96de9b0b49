/** Ends a command that has loaded the user's code, which may hold a timer or a connection open for ever. */
export async function exitAfterOutput(code: number): Promise<never> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((sent) => stream.write("", sent))));
  process.exit(code);
}
