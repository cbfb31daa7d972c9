// pytest flowbudget/ --flowbudget-impl='cmd:node examples/node/adapter.mjs'
import { serve } from "../../pytest_flowbudget/_cli/scaffolds/flowbudget.mjs";
import { createBudget, createTokenBudget } from "./budget.mjs";
import { resumeFlow, runFlow } from "./engine.mjs";
import { totalSpend } from "./spend.mjs";

// `world.perform` blocks this whole process, so no two steps would ever be in flight together.
const hostOf = (world) => ({ ...world, perform: world.performAsync });

serve({
  features: ["parallel", "pause", "cache"],
  runFlow: (flow, world) => runFlow(flow, hostOf(world)),
  resumeFlow: (flow, world) => resumeFlow(flow, hostOf(world)),
  totalSpend,
  createBudget,
  createTokenBudget,
});
