// A client that loads only the SDK, so that its memory is a user's. Argument: how many items. Prints JSON.
import { echo } from "./tasks.js";

function* numbers(size: number) {
  for (let n = 0; n < size; n++) yield n;
}

let right = 0;
for await (const { index, value } of echo.map(numbers(Number(process.argv[2])))) if (index === value) right++;
console.log(JSON.stringify({ right, peakBytes: process.resourceUsage().maxRSS * 1024 }));
