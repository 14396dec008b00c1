import { FleetError, quote } from "../../../core/errors.js";
import { toAmounts } from "../../../core/scheduling/resources.js";
import { liveNodes } from "../../store/queries.js";
import { readDemand } from "../demand.js";
import { toGroup } from "./group-service.js";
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
  GetDemand: {
    role: "read",
    async unary({ namespace }, { aheadMs = 0 }) {
      const { shapes, groups } = await readDemand(namespace, aheadMs);
      return {
        shapes: shapes.map(({ demand, workMs, ...counts }) => ({
          ...counts,
          resources: toAmounts(demand),
          workMs: Math.ceil(workMs),
        })),
        groups: groups.map(toGroup),
      };
    },
  },
  DrainNode: {
    role: "admin",
    async unary({ namespace }, { nodeId = "", ifIdleForMs }) {
      const verdict = await namespace.store.run("drain", { node: nodeId, idleMs: ifIdleForMs });
      if (verdict !== "unknown") return { draining: verdict === "ok" };
      throw new FleetError("NOT_FOUND", `No live node has the ID ${quote(nodeId)}. See \`taskfleet nodes\`.`);
    },
  },
};
