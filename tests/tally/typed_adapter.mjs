import { serve } from "../../pytest_flowbudget/_cli/scaffolds/flowbudget.mjs";
import { fileURLToPath } from "node:url";
import * as pkg from "./typed_budget.mjs";

const guide = fileURLToPath(new URL("typed_guide.md", import.meta.url));

serve({ ...pkg, guide, exports: Object.keys(pkg) });
