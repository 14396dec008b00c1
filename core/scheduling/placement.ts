// Which node gets each bundle of one placement group.
import type { Strategy } from "./groups.js";
import { fits, minus, plus, positive, type Resources } from "./resources.js";

export interface Room {
  id: string;
  free: Resources;
}

export interface Layout {
  strategy: Strategy;
  bundles: readonly Resources[];
  /** The node of each bundle; "" for one that needs a place. */
  nodes: readonly string[];
}

/** A node while a group is being placed, with how many of the group's bundles it has. */
interface Host extends Room {
  guests: number;
}

interface Guest {
  index: number;
  demand: Resources;
}

type Seating = Map<Guest, Host>;

/** Packing is NP-hard. Beyond one greedy pass, a search gives up after looking at this many nodes. */
const SEARCH_STEPS = 50_000;

/** The node of every bundle, those that had one included; nothing unless all fit. */
export function place({ strategy, bundles, nodes }: Layout, rooms: readonly Room[]): string[] | undefined {
  const unplaced = bundles.flatMap((demand, index) => (nodes[index] ? [] : [{ index, demand }]));
  const needed = sum(unplaced.map((guest) => guest.demand));
  const hosts = rooms
    .filter(({ free }) => unplaced.some(({ demand }) => fits(demand, free)))
    .map(({ id, free }) => ({ id, free, guests: nodes.filter((node) => node === id).length }));
  const supply = sum(hosts.map(({ free }) => positive(free)));
  if (!fits(needed, supply)) return undefined;

  // A bundle's largest share of what there is: high for a large bundle, and for one that needs something scarce.
  const share = ({ demand }: Guest) => Math.max(...Object.entries(demand).map(([name, n]) => n / (supply[name] ?? 1)));
  const guests = sortBy(unplaced, (guest) => -share(guest));
  // Nodes with something that the group does not need, such as a GPU, are left for those that do.
  const extras = (host: Host) => Object.keys(host.free).filter((name) => !(name in needed)).length;
  const coverages = (host: Host) => Object.entries(needed).map(([name, units]) => (host.free[name] ?? 0) / units);
  // How much of the group a node could take, going by what it is shortest of.
  const coverage = (host: Host) => Math.min(...coverages(host));
  const byAnyResource = sortBy(sortBy(hosts, extras), (host) => -Math.max(...coverages(host)));
  const roomiestFirst = sortBy(byAnyResource, (host) => -coverage(host));
  const plainestFirst = sortBy(roomiestFirst, extras);

  const alone = () => {
    const tightestFirst = sortBy(sortBy(hosts, coverage), extras);
    const host = sortBy(tightestFirst, (one) => -one.guests).find(({ free }) => fits(needed, free));
    return host && new Map(guests.map((guest) => [guest, host]));
  };
  const seatings: Record<Strategy, () => Seating | undefined> = {
    STRICT_PACK: alone,
    PACK: () => alone() ?? pack(guests, roomiestFirst),
    SPREAD: () => spread(guests, plainestFirst),
    STRICT_SPREAD: () => match(guests, plainestFirst),
  };
  const seating = seatings[strategy]();
  if (seating?.size !== guests.length) return undefined;
  const placed = bundles.map((_, index) => nodes[index] ?? "");
  for (const [{ index }, { id }] of seating) placed[index] = id;
  return placed;
}

/** First fit, and then again with a node less for as long as that works. */
function pack(guests: readonly Guest[], hosts: readonly Host[]): Seating | undefined {
  let best: Seating | undefined;
  for (let open = sortBy(hosts, (host) => -host.guests); ; ) {
    const seating = search(guests, open, (all) => all);
    if (!seating) return best;
    best = seating;
    const used = new Set([...seating.values()].map(({ id }) => id));
    open = open.filter(({ id }) => used.has(id)).slice(0, -1);
  }
}

/** A node of its own for as many bundles as possible, and the rest evenly. */
function spread(guests: readonly Guest[], hosts: readonly Host[]): Seating | undefined {
  const emptiestFirst = (all: readonly Host[]) => sortBy(all, (host) => host.guests);
  const apart = match(guests, hosts);
  const taken = new Map([...apart].map(([guest, host]) => [host, guest.demand]));
  const left = hosts.map((host) => {
    const demand = taken.get(host);
    return demand ? { ...host, free: minus(host.free, demand), guests: 1 } : host;
  });
  const others = guests.filter((guest) => !apart.has(guest));
  const rest = search(others, left, emptiestFirst);
  return rest ? new Map([...apart, ...rest]) : (search(guests, hosts, emptiestFirst) ?? pack(guests, hosts));
}

/** A maximum matching of bundles to nodes that have none of the group's, by augmenting paths. */
function match(guests: readonly Guest[], hosts: readonly Host[]): Seating {
  const empty = hosts.filter((host) => host.guests === 0);
  const guestOf = new Map<Host, Guest>();
  // Kept after a search that failed: no later one can succeed through the nodes that it visited.
  const visited = new Set<Host>();
  const seat = (guest: Guest): boolean => {
    const canVacate = (host: Host) => {
      if (visited.has(host) || !fits(guest.demand, host.free)) return false;
      visited.add(host);
      return seat(guestOf.get(host) as Guest);
    };
    const host = empty.find((one) => !guestOf.has(one) && fits(guest.demand, one.free)) ?? empty.find(canVacate);
    if (host) guestOf.set(host, guest);
    return host !== undefined;
  };
  for (const guest of guests) if (seat(guest)) visited.clear();
  return new Map([...guestOf].map(([host, guest]) => [guest, host]));
}

/** Gives each bundle in turn to the first node that has room, and backtracks. */
function search(
  guests: readonly Guest[],
  given: readonly Host[],
  prefer: (hosts: readonly Host[]) => readonly Host[],
): Seating | undefined {
  const hosts = given.map((host) => ({ ...host }));
  const seating: Seating = new Map();
  let steps = SEARCH_STEPS + guests.length * hosts.length;
  const seatFrom = (position: number): boolean => {
    const guest = guests[position];
    if (!guest) return true;
    steps -= hosts.length;
    for (const host of prefer(hosts)) {
      if (steps < 0) return false;
      const { free, guests: count } = host;
      if (!fits(guest.demand, free)) continue;
      [host.free, host.guests] = [minus(free, guest.demand), count + 1];
      seating.set(guest, host);
      if (seatFrom(position + 1)) return true;
      [host.free, host.guests] = [free, count];
    }
    return false;
  };
  return seatFrom(0) ? seating : undefined;
}

function sum(all: readonly Resources[]): Resources {
  return all.reduce((total, one) => plus(total, one), {});
}

/** Stable, lowest first. */
function sortBy<Item>(items: readonly Item[], rank: (item: Item) => number): Item[] {
  const ranked = items.map((item) => ({ item, rank: rank(item) }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
}
