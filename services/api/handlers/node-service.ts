import { toAmounts } from "../../../core/scheduling/resources.js";
import { liveNodes } from "../../store/queries.js";
import type { Handlers } from "./handler.js";

export const nodeService: Handlers<"NodeService"> = {
  ListNodes: {
    role: "read",
    async unary({ namespace }) {
      const nodes = await liveNodes(namespace.store);
      return {
        nodes: nodes.map(({ total, free, reserved, joinedAt, silent: _silent, holdings: _holdings, ...node }) => ({
          ...node,
          total: toAmounts(total),
          free: toAmounts(Object.fromEntries(Object.entries(free).map(([name, units]) => [name, Math.max(0, units)]))),
          reserved: toAmounts(reserved),
          joinedAtMs: joinedAt,
        })),
      };
    },
  },
};
