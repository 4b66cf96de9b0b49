import type { FileContent } from "../model/source-tree.js";

/** Files by absolute path, on disk or in a commit. TypeScript's imports lead anywhere, so a project's tree is too narrow. */
export interface FileView {
  /** Links are followed. */
  kind(path: string): "file" | "folder" | undefined;
  read(path: string): FileContent;
  /** The names in a folder. */
  names(path: string): string[];
  realPath(path: string): string;
}
