import type { TokenRole } from "../proto/gen/index.js";
import { FleetError } from "./errors.js";

/** From least to most. Each role may do all that the ones before it may. */
export const ROLES = ["read", "submit", "deploy", "admin"] as const;

export type Role = (typeof ROLES)[number];

/** What a running task may do. */
export const TASK_ROLE: Role = "submit";

export function allows(held: Role, needed: Role): boolean {
  return ROLES.indexOf(held) >= ROLES.indexOf(needed);
}

export function roleToProto(role: Role): TokenRole {
  return `TOKEN_ROLE_${role.toUpperCase() as Uppercase<Role>}`;
}

export function roleFromProto(given: TokenRole | undefined): Role {
  const role = ROLES.find((role) => roleToProto(role) === given);
  if (role) return role;
  throw new FleetError("INVALID_ARGUMENT", `A token needs a role: ${ROLES.join(", ")}.`);
}
