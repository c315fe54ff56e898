import { features } from "../features";
import type { IconName } from "../ui/Icon";

export interface Suggestion {
  icon: IconName;
  prompt: string;
}

/** First prompts for an empty conversation. */
export const suggestions: Suggestion[] = [...features.flatMap((feature) => feature.suggestions ?? [])];
