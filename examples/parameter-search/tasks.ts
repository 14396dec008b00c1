import { actor, task } from "taskfleet";

/** A row of the data is this many features, and then the value to predict. */
export const FEATURES = 7;

export interface Model {
  rate: number;
  decay: number;
  weights: number[];
  steps: number;
  /** The mean squared error on rows that it was not trained on. */
  loss: number;
}

const HELD_OUT_ROWS = 2000;

/** Takes a linear model further by gradient descent. */
export const train = task("train", (data: Float32Array, model: Model, steps: number): Model => {
  const { rate, decay, weights } = model;
  const rows = data.length / (FEATURES + 1);
  const cell = (row: number, column: number) => data[row * (FEATURES + 1) + column] ?? 0;
  const errorAt = (row: number) => weights.reduce((sum, w, at) => sum + w * cell(row, at), -cell(row, FEATURES));

  for (let step = model.steps; step < model.steps + steps; step++) {
    const row = HELD_OUT_ROWS + (step % (rows - HELD_OUT_ROWS));
    const error = errorAt(row);
    for (const [at, w] of weights.entries()) weights[at] = w - rate * (error * cell(row, at) + decay * w);
  }
  let loss = 0;
  for (let row = 0; row < HELD_OUT_ROWS; row++) loss += errorAt(row) ** 2 / HELD_OUT_ROWS;
  return { ...model, steps: model.steps + steps, loss: Number.isNaN(loss) ? Number.POSITIVE_INFINITY : loss };
});

/** Durable, so the best model outlives the search, and any crash of the fleet. */
export const Leader = actor(
  "leader",
  { durable: true },
  class {
    model: Model | undefined;
    offer(model: Model) {
      if (!this.model || model.loss < this.model.loss) this.model = model;
    }
    best() {
      return this.model;
    }
  },
);
