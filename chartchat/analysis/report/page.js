// Each static picture is replaced by an interactive chart at the available width, so that text stays readable on a phone.
const specs = JSON.parse(document.getElementById("specs").textContent);
const figures = [...document.querySelectorAll("figure")];
let renderedWidth = 0;

function fitSpec(original, width) {
  const spec = structuredClone(original), narrow = width < 520;
  const encodings = [spec, ...(spec.layer || [])].map((unit) => unit.encoding).filter(Boolean);
  const config = (spec.config ||= {});
  if (narrow) {
    config.padding = {top: 10, right: 12, bottom: 6, left: 0};
    config.legend = {...config.legend, orient: "bottom", columns: 3, labelLimit: 100};
    config.axis = {...config.axis, labelLimit: 130, titleLimit: 220};
    for (const {x} of encodings) {
      // Every bar needs its name, so nominal labels are rotated; other labels can be thinned out.
      if (x && x.axis !== null) x.axis = {...x.axis, ...(x.type === "nominal" ? {labelAngle: -45} : {labelOverlap: true})};
    }
  }
  const facet = encodings.find((encoding) => encoding.facet || encoding.row || encoding.column);
  if (narrow && facet?.facet) facet.facet.columns = 1;
  if (narrow && spec.facet) spec.columns = 1;
  if (facet || !(spec.mark || spec.layer)) return spec;
  // A pie's labels do not shrink with it, so it is drawn wider than a phone and scaled down whole.
  if (encodings.some((encoding) => encoding.theta)) width = Math.max(width, 480);
  return {...spec, width, autosize: {type: "fit-x", contains: "padding"}};
}

function renderCharts() {
  const width = figures.length ? figures[0].clientWidth : 0;
  if (!width || width === renderedWidth) return;
  renderedWidth = width;
  figures.forEach((figure, index) => {
    vegaEmbed(figure.querySelector(".live"), fitSpec(specs[index], width), {mode: "vega-lite", renderer: "svg", actions: false})
      .then(() => figure.classList.add("drawn"));
  });
}

renderCharts();
addEventListener("resize", renderCharts);
