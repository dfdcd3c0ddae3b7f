import type { Directory, ToolFilter } from "./directory.ts";
import type { ShapeStore } from "./shape-store.ts";

/** The catalog as one caller sees it. */
export interface View {
  directory: Directory;
  shapes: ShapeStore;
  isVisible: ToolFilter;
}
