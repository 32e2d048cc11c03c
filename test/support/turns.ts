/** How many jobs of this test file have taken a chip in turn. */
export const turns = { taken: 0 };
