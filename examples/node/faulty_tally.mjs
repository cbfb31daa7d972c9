// The fault: clear() leaves a flag behind, so every later start() empties the tally again.
// Breaks tally.clear, but only after clear(), a charge and start(), in that order.
import { serve } from "../../pytest_flowbudget/_cli/scaffolds/flowbudget.mjs";
import { Budget } from "./budget.mjs";

class ForgetfulBudget extends Budget {
  #wasCleared = false;

  clear() {
    this.#wasCleared = true;
    super.clear();
  }

  start() {
    if (this.#wasCleared) super.clear();
    super.start();
  }
}

serve({ createBudget: (options) => new ForgetfulBudget(options) });
