/** Runs before each test file. Files share their modules, and what one tests must not depend on which ran before. */
import { turns } from "./turns.ts";

turns.taken = 0;
