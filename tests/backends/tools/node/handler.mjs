import { userOf } from "./user.mjs";

export async function handler(_arguments, context) {
  const user = await userOf(context);
  return { orders: [`the order of ${user.id}`] };
}
