import type { UserProfile } from "oidc-client-ts";
import { createContext, useContext } from "react";
import { z } from "zod";

export interface Account {
  id: string;
  email: string;
  /** For choosing what to show. What a user may do is for the agent and its tools to check. */
  groups: string[];
}

export function accountOf(profile: UserProfile): Account {
  const groups = z.array(z.string()).catch([]).parse(profile["cognito:groups"]);
  return { id: profile.sub, email: profile.email ?? profile.sub, groups };
}

export const AccountContext = createContext<Account>({ id: "", email: "", groups: [] });

/** The signed-in user, in any component of the workspace. */
export function useAccount(): Account {
  return useContext(AccountContext);
}
