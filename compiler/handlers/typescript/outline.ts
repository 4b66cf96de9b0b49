// Reduces a declaration file to its references, its imports and the names of its ambient modules, which is all that a
// program needs of it until the checker follows an import there. This is far quicker than parsing.

const COMMENT = String.raw`//.*|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/`;
const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'`;

const TRIVIA = new RegExp(String.raw`(?:\s+|${COMMENT})*`, "y");

const TOKEN = new RegExp(
  [
    COMMENT,
    STRING,
    // A template whose substitutions hold no text. Any other leaves a lone backtick.
    String.raw`\x60(?:[^\x60\\$]|\\[^]|\$(?!\{)|\$\{[^\x60"'/{}]*\})*\x60`,
    String.raw`[{}]|\b(?:from|import|require|module|export|global)\b|["'\x60/]`,
  ].join("|"),
  "g",
);

/** After this, a keyword is a name or a part of one. */
const BEFORE_NAME = /(?:[$#\x80-\uffff]|[^.]\.)$/;

/** Each of these is matched where a keyword ends. */
const AFTER = {
  specifier: new RegExp(String.raw`\s*(\(\s*)?(${STRING})(?=\s*(,|(?:with|assert)\b|/|))`, "y"),
  /** A comment, which could hide what the keyword stands for. */
  comment: /\s*(?:\(\s*)?\//y,
  block: /\s*\{/y,
  exported: /\s+(?:declare|default|type|interface|class|abstract|const|let|var|function|enum|namespace)\s|\s*[{*=]/y,
  namespace: /\s+as\b/y,
};

const AMBIENT_MODULE = /declare\s+module\s+(?:"[^"\\*\n]+"|'[^'\\*\n]+')\s*\{/y;

/**
 * The text of a file with the same effect on a program, and no declarations. Undefined unless the file is a module, or
 * holds only ambient modules, and certainly declares nothing else for files that do not import it.
 */
export function outlineOf(text: string): string | undefined {
  // The comments at the top may hold `/// <reference>` lines.
  const head = matchAt(TRIVIA, text, 0)?.[0] ?? "";
  if (!matchAt(AMBIENT_MODULE, text, head.length)) {
    const body = scanBody(text, head.length);
    return body?.hasExport && body.end === undefined ? `${head}${body.imports}export {};` : undefined;
  }
  let outline = head;
  for (let at = head.length; at < text.length; at += matchAt(TRIVIA, text, at)?.[0].length ?? 0) {
    const opening = matchAt(AMBIENT_MODULE, text, at)?.[0];
    const body = opening === undefined ? undefined : scanBody(text, at + opening.length);
    if (body?.end === undefined) return undefined;
    outline += `${opening}${body.imports}}`;
    at = body.end;
  }
  return outline;
}

interface Body {
  /** A statement for each import, in a form that is resolved in the same way. */
  imports: string;
  hasExport: boolean;
  /** Just past the brace that closes it. Absent when it runs to the end of the file. */
  end?: number;
}

/** Undefined on an augmentation, and on anything that only a parser could be sure of. */
function scanBody(text: string, start: number): Body | undefined {
  const body: Body = { imports: "", hasExport: false };
  let depth = 0;
  for (let match = matchAt(TOKEN, text, start); match; match = TOKEN.exec(text)) {
    const [token, end] = [match[0], TOKEN.lastIndex];
    if (token === "{") depth++;
    else if (token === "}") {
      if (depth-- === 0) return { ...body, end };
    } else if (token.length === 1) return undefined;
    else if (/^[a-z]/.test(token) && !BEFORE_NAME.test(text.slice(Math.max(match.index - 2, 0), match.index))) {
      const statement = statementFor(token, text, end, depth);
      if (statement === undefined) return undefined;
      body.imports += statement;
      body.hasExport ||= token === "export" && depth === 0 && matchAt(AFTER.exported, text, end) !== null;
    }
  }
  return depth === 0 ? body : undefined;
}

/** What the outline needs for a keyword that ends at `at`, which is mostly nothing. Undefined when it cannot have one. */
function statementFor(keyword: string, text: string, at: number, depth: number): string | undefined {
  if (matchAt(AFTER.comment, text, at)) return undefined;
  if (keyword === "global") return matchAt(AFTER.block, text, at) ? undefined : "";
  if (keyword === "export") return matchAt(AFTER.namespace, text, at) ? undefined : "";
  const [, parenthesis, specifier, attributes] = matchAt(AFTER.specifier, text, at) ?? [];
  if (specifier === undefined) return "";
  if (attributes || keyword === "module") return undefined;
  if (parenthesis && keyword === "import") return `type _ = import(${specifier});`;
  if (depth > 0) return undefined;
  if (keyword === "require") return parenthesis && `import _ = require(${specifier});`;
  return parenthesis ? undefined : `import ${specifier};`;
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}
