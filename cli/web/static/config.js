// The server's limits, export formats, model and chart colours.

import {getJson} from "./api.js";

export const config = await getJson("config");
