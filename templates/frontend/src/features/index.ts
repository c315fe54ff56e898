import type { Feature } from "./feature";

/** Each folder here is a feature. Deleting the folder removes it. */
export const features = Object.values(
  import.meta.glob<Feature>("./*/index.{ts,tsx}", { eager: true, import: "default" }),
);

export const canvas = features.find((feature) => feature.canvas)?.canvas;
