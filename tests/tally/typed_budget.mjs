// A tally as TypeScript compiles one: `readonly id` is a plain field, and types leave no export.
class Budget {
  #max;
  #amountOf;
  #parent;
  #consumed = 0;
  #controller;
  #signal;

  constructor({ max, consume, id, signal }) {
    if (typeof consume !== "function") throw new TypeError("consume must be a function");
    if (!(Number.isFinite(Number(max)) && max >= 0)) throw new RangeError("max must be 0 or more");
    this.id = typeof id === "string" ? id : crypto.randomUUID();
    [this.#max, this.#amountOf, this.#parent] = [Number(max), consume, signal];
    this.#renew();
  }

  get max() { return this.#max; }
  get consumed() { return this.#consumed; }
  get remaining() { return Math.max(this.#max - this.#consumed, 0); }
  get exhausted() { return this.#consumed >= this.#max; }
  get signal() { return this.#signal; }

  start() {
    this.#renew();
    if (this.exhausted) this.#controller.abort();
  }

  consume(value) {
    const amount = this.#amountOf(value);
    if (!(amount >= 0)) throw new RangeError("an amount must be 0 or more");
    this.#consumed += amount;
    if (this.exhausted) this.#controller.abort();
  }

  clear() {
    this.#consumed = 0;
    this.#renew();
  }

  #renew() {
    const controller = (this.#controller = new AbortController());
    const parent = this.#parent;
    this.#signal = controller.signal;
    if (parent?.aborted) controller.abort(parent.reason);
    else parent?.addEventListener("abort", () => controller.abort(parent.reason));
  }
}

export const createBudget = (options) => new Budget(options);

export const createTokenBudget = ({ scope = "completion", ...options }) =>
  new Budget({ ...options, consume: (usage) => usage[scope] });
