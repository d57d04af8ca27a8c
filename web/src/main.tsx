import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/fleet.css";
import "./styles/device.css";
import "./styles/forms.css";

import { render } from "preact";

import { App } from "./app";

render(<App />, document.body);
