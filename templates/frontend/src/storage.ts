const USER_PREFIX = "user/";

/** The `localStorage` key for something of a user's. It outlives a session, but not a sign-out. */
export function userKey(accountId: string, name: string): string {
  return `${USER_PREFIX}${accountId}/${name}`;
}

export function forgetUsers(): void {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(USER_PREFIX));
  keys.forEach((key) => localStorage.removeItem(key));
}
