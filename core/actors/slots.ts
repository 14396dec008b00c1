/** The resource that bounds the actors on a node. One with a process of its own takes 1. */
export const ACTOR_SLOTS = "actors";
export const SLOTS_OF_SHARING_ACTOR = 0.01;
/** What a worker offers unless it is told otherwise. */
export const DEFAULT_ACTOR_SLOTS = 200;
