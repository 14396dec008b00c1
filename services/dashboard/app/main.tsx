import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import { App } from "./app.js";
import { queries } from "./live.js";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/components.css";
import "./styles/pictures.css";

render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
  document.body,
);
