// The server's attribute schema, time zone and clock.

import { fetchJson } from "./api.js";

const schema = await fetchJson("api/schema");
const clockOffsetS = schema.timestamp - Date.now() / 1000;

/** `attributes` is a list of {name, group, label, values, is_boolean, is_predicted}. `timeZone` is an IANA name or a UTC offset. */
export const { attributes, time_zone: timeZone } = schema;

/** Those that the shipped models report. The page offers no others. */
export const predictedAttributes = attributes.filter((attribute) => attribute.is_predicted);

/** Return the server's time in Unix seconds. The browser's own clock may be wrong. */
export const getServerTimestamp = () => Date.now() / 1000 + clockOffsetS;
