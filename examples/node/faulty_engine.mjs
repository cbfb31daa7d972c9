// The fault: the day ends at midnight in UTC, wherever the engine is. Breaks window.local_midnight.
import { serve } from "../../pytest_flowbudget/_cli/scaffolds/flowbudget.mjs";
import { runFlow } from "./engine.mjs";

serve({ runFlow: (flow, world) => runFlow(flow, { ...world, zone: "UTC" }) });
