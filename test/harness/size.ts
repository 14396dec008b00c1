/** Set FULL_SIZE=1 for the forms of tests that are too long for CI, or that need the machine to themselves. */
export const FULL_SIZE = process.env.FULL_SIZE === "1";
