import { features } from "../features";
import type { Tool } from "./tool";

/** To add a tool of your own, write it with `defineTool` and list it here. */
export const tools: Tool[] = [...features.flatMap((feature) => feature.tools ?? [])];
