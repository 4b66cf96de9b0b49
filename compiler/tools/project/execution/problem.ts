/** Something that the user can put right. Its message names the fix, and `code` is for `--json`. */
export class Problem extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}
