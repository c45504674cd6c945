// Adapts a self-contained Vega-Lite spec to the page: its size, its colour scheme and its title. No value changes.

import {isDark} from "./appearance.js";
import {config} from "./config.js";

const NARROW_WIDTH = 560;
const MIN_ROW_HEIGHT = 17;
const DATA_KEYS = new Set(["datasets", "data", "transform", "domain"]);

function listViews(spec) {
  return [spec, ...(spec.layer ?? []).flatMap(listViews)];
}

function listChannels(spec, name) {
  return listViews(spec).map((view) => view.encoding?.[name]).filter((channel) => channel?.field || channel?.aggregate);
}

/** Return whether `spec` is one plot with an axis. Panels, maps and computed layouts are scaled as a whole instead. */
export function isResizable(spec) {
  const hasPanels = ["facet", "row", "column"].some((name) => listChannels(spec, name).length);
  return !hasPanels && ["x", "y"].some((name) => listChannels(spec, name).some((channel) => channel.axis !== null));
}

function replaceColours(value, key) {
  if (typeof value === "string") return config.dark_colours[value] ?? value;
  if (value === null || typeof value !== "object" || DATA_KEYS.has(key)) return value;
  if (Array.isArray(value)) return value.map((item) => replaceColours(item));
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, replaceColours(item, name)]));
}

/** Return whether every colour of `spec` has a dark equivalent. A partly replaced colour scale would misstate values. */
function canRecolour({config: {background, range}, ...rest}) {
  const colours = JSON.stringify([range.category, rest]).match(/(?<=")#[0-9a-f]{6}(?=")/gi) ?? [];
  const hasColoursInData = /"#[0-9a-f]{6}"/i.test(JSON.stringify(rest.datasets ?? {}));
  return !hasColoursInData && [rest.background ?? background, ...colours].every((colour) => colour in config.dark_colours);
}

/** Return `{plot, title, notes}`. The page sets the title, subtitle and footer of `spec` as text, so that they wrap. */
export function splitCaptions({title, ...plot}) {
  const isPlain = typeof title === "string" || Array.isArray(title);
  const captions = {title: [isPlain ? title : title?.text ?? []].flat().join(" "), notes: [title?.subtitle ?? []].flat()};
  if (plot.vconcat?.length !== 1 || plot.vconcat[0].title?.orient !== "bottom") return {plot, ...captions};
  const {vconcat: [{title: footer, ...body}], ...outer} = plot; // a footer is the title of a concatenation of one view
  const params = [...(outer.params ?? []), ...(body.params ?? [])];
  return {plot: {...outer, ...body, ...(params.length && {params})}, ...captions, notes: [...captions.notes, footer.text.join(" ")]};
}

/**
 * Return a copy of `spec`, fitted to `width` and `height` if it is resizable.
 * `rotateLabels` slants the labels of a discrete x axis. A thumbnail has no axes or legends.
 */
export function adaptSpec(spec, {width, height, rotateLabels, isThumbnail}) {
  const usesPageColours = isDark() ? canRecolour(spec) : (spec.background ?? spec.config.background) in config.dark_colours;
  const adapted = structuredClone(usesPageColours && isDark() ? replaceColours(spec) : spec);
  adapted.padding = 4;
  if (usesPageColours) adapted.background = "transparent";
  if (width < NARROW_WIDTH) {
    const symbolCount = Math.max(2, Math.floor(width / 110));
    Object.assign(adapted.config.legend, {orient: "top", direction: "horizontal", columns: symbolCount, labelLimit: 100, offset: 8, gradientLength: width / 2});
    Object.assign(adapted.config.axis, {labelLimit: width / 3, labelFontSize: 11, titleFontSize: 12, titlePadding: 6});
  }
  if (isThumbnail) {
    adapted.config.legend.disable = true;
    for (const channel of ["x", "y"].flatMap((name) => listChannels(adapted, name))) channel.axis = null;
  }
  if (!isResizable(spec)) return adapted;
  adapted.autosize = {type: "fit", contains: "padding"};
  if (isThumbnail) return {...adapted, width, height};
  const rows = Object.values(spec.datasets ?? {}).flat();
  const yChannel = listChannels(spec, "y").find((channel) => ["nominal", "ordinal"].includes(channel.type));
  const rowCount = yChannel ? new Set(rows.map((row) => row[yChannel.field])).size : 0;
  const maxHeight = rowCount ? Math.max(rowCount * 64 + 90, 200) : Math.max(width * 0.64, 340);
  adapted.width = Math.min(width, typeof spec.width === "number" ? spec.width * 1.7 : Infinity);
  adapted.height = Math.max(Math.min(height, maxHeight), rowCount * MIN_ROW_HEIGHT + 60);
  for (const channel of listChannels(adapted, "x").filter(({axis}) => axis !== null)) {
    if (rotateLabels) channel.axis = {...channel.axis, labelAngle: -40, labelLimit: 110, labelOverlap: channel.type !== "nominal"};
    else if (width < NARROW_WIDTH && typeof channel.axis?.tickCount === "number") channel.axis.tickCount = Math.min(channel.axis.tickCount, 4);
  }
  return adapted;
}
