// pytest flowbudget/ --flowbudget-impl='cmd:node examples/node/adapter.mjs'
import { serve } from "../../pytest_flowbudget/_cli/scaffolds/flowbudget.mjs";
import { createBudget, createTokenBudget } from "./budget.mjs";
import { runFlow, totalSpend } from "./engine.mjs";

serve({ runFlow, totalSpend, createBudget, createTokenBudget });
