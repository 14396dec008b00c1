import { parseId, rowKey } from "../../../core/ids.js";
import { checkOwnerLease, OWNER_LEASE_MS } from "../../../core/owners.js";
import type { CallContext } from "../namespace.js";
import type { Handlers } from "./handler.js";

export const ownerService: Handlers<"OwnerService"> = {
  RenewLease: {
    role: "submit",
    async unary(context, request) {
      const leaseMs = checkOwnerLease(request.leaseMs || OWNER_LEASE_MS);
      await context.namespace.store.run("renew-owner", { owner: ownerOf(context, request.ownerId), leaseMs });
      return { leaseMs };
    },
  },
  ReleaseLease: {
    role: "submit",
    async unary(context, { ownerId }) {
      await context.namespace.store.run("release-owner", { owner: ownerOf(context, ownerId) });
      return {};
    },
  },
};

/** The owner as the scripts name it: the calling task, or else the client that gave this ID. */
export function ownerOf({ task }: CallContext, ownerId = ""): string {
  return rowKey(task?.id ?? parseId(ownerId, "The owner ID"));
}
