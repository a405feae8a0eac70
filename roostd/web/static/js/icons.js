// Line icons on a grid of 24. Each is decoration: words beside it say the same.

const SVG = "http://www.w3.org/2000/svg";
const RING = "M12 3.5a8.5 8.5 0 1 0 0 17a8.5 8.5 0 0 0 0-17z";

const PATHS = {
  roost:
    "M2.5 20.5h19M10 20.5v-3.6M13.5 20.5v-3.9M3 15.5l8.6-7.2V7.5a3.6 3.6 0 0 1 7-1.1L21.5 7.5l-2.8 1.2v1.5a6.7 6.7 0 0 1-6.7 6.7c-3 0-5-.6-9-1.4zM15.4 7.1v.1M8.5 13.6c3 .3 5.2-.6 5.8-2.8",
  inbox: "M3.5 13.5l2.7-8h11.6l2.7 8v5.5h-17zM3.5 13.5h5l1.2 2.5h4.6l1.2-2.5h5",
  agents: "M4.5 6.5h.1M4.5 12h.1M4.5 17.5h.1M9 6.5h11M9 12h11M9 17.5h11",
  plus: "M12 5v14M5 12h14",
  device: "M8.5 3h7a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM11 17.5h2",
  back: "M14.5 5.5L8 12l6.5 6.5",
  onward: "M9.5 5.5L16 12l-6.5 6.5",
  up: "M12 19V5M6 11l6-6l6 6",
  down: "M12 5v14M6 13l6 6l6-6",
  left: "M19 12H5M11 6l-6 6l6 6",
  right: "M5 12h14M13 6l6 6l-6 6",
  erase: "M9 6h12v12H9l-6-6zM12 9.5l5 5M17 9.5l-5 5",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  stop: "M7 7h10v10H7z",
  photo: "M4 5h16v14H4zM4 16l4.5-4.5l4 4l2.5-2.5l5 4.5M15.5 9h.1",
  again: "M19 12a7 7 0 1 1-2.3-5.2L19 9M19 4.5V9h-4.5",
  warning: "M12 4l9 15.5H3zM12 10v4M12 16.8v.1",
  working: "M3 12h4l2.5-6.5l5 13L17 12h4",
  waiting: "M12 2.5l9.5 9.5l-9.5 9.5L2.5 12zM12 8v4.5M12 15.8v.1",
  finished: `${RING}M8.3 12.3l2.6 2.6l4.8-5.3`,
  interrupted: `${RING}M10 9v6M14 9v6`,
  limited: `${RING}M12 7.5V12l3 2`,
  died: `${RING}M9 9l6 6M15 9l-6 6`,
  idle: RING,
  gone: `${RING}M8.5 12h7`,
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  const path = document.createElementNS(SVG, "path");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name] ?? RING);
  svg.append(path);
  return svg;
}
