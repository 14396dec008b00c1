/** From least to most. Each role may do all that the ones before it may. */
export const ROLES = ["read", "submit", "deploy", "admin"] as const;

export type Role = (typeof ROLES)[number];

/** What a running task may do. */
export const TASK_ROLE: Role = "submit";

export function allows(held: Role, needed: Role): boolean {
  return ROLES.indexOf(held) >= ROLES.indexOf(needed);
}
