// A correct guard, for tests to declare designs on and to put faults in. Money is in 1e-8 dollars.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { serve } from "./flowbudget.mjs";

function check(amount) {
  if (!(amount >= 0 && amount < Infinity)) throw new RangeError(`${amount} is no amount`);
  return amount;
}

function cost(usage, { prices, cachePrices }) {
  const [input, output] = prices[usage.model];
  const [read, write] = cachePrices[usage.model] ?? [input, input];
  const fresh = check(usage.tokensInput) - usage.tokensCacheRead - usage.tokensCacheWrite;
  const cached = usage.tokensCacheRead * read + usage.tokensCacheWrite * write;
  return Math.round(100 * (fresh * input + cached + check(usage.tokensOutput) * output));
}

function createGuard(limit, world) {
  const most = Math.round(check(limit.dollars) * 1e8);
  const today = () => new Date(world.nowMs()).toISOString().slice(0, 10);
  const path = () => `${world.stateDir}/${Buffer.from(world.flowName).toString("hex")}-${today()}`;
  const ofDay = () => (existsSync(path()) ? Number(readFileSync(path())) : 0);
  let ofRun = 0;
  const total = () => (limit.window === "day" ? ofDay() : ofRun);
  return {
    allows: (model) => Object.hasOwn(world.prices, model) && !(total() > most),
    charge(usage) {
      const amount = cost(usage, world);
      ofRun += amount;
      writeFileSync(path(), String(ofDay() + amount));
    },
    spent: () => ({ dollars: total() / 1e8 }),
  };
}

serve({
  createGuard,
  unsupported: ["tokens", "wallclock"],
  features: ["cache"],
  dayWindow: "utc",
});
