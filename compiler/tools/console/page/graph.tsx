// Draws an agent's picture. Boxes are ordinary links, so the keyboard and the browser's search reach them.

import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { AgentDetail, ConsoleState, ProjectView } from "../protocol.js";
import { route } from "./api.js";
import { type Picture, pictureOf } from "./layout.js";
import { Button, Icon } from "./ui.js";

/** A picture shrinks to fit its room down to this scale, and scrolls from there on. */
const LEAST_FIT = 0.7;
const ZOOM_STEP = 1.25;

/** A line through the points, with its corners rounded. */
function curve(points: Picture["arrows"][number]["points"]): string {
  return points
    .map(({ x, y }, index) => {
      const next = points[index + 1];
      if (index === 0 || !next) return `${index === 0 ? "M" : "L"}${x},${y}`;
      return `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
    })
    .join("");
}

function BoxView({ box, isFaulty }: { box: Picture["boxes"][number]; isFaulty: boolean }): JSX.Element {
  const { x, y, width, height, kind, icon, title, lines, agent } = box;
  const shared = {
    class: `box ${kind} ${isFaulty ? "faulty" : ""}`,
    style: { left: x - width / 2, top: y - height / 2, width, height },
    title: [title, ...lines, agent?.description ?? ""].join("\n").trim(),
  };
  const content = (
    <>
      <strong>
        {icon && <Icon name={isFaulty ? "alert" : icon} />}
        <span class="clipped">{title}</span>
        {isFaulty && <span class="unseen"> has errors</span>}
      </strong>
      {lines.map((line, index) => (
        <span key={index} class="clipped">
          {line}
        </span>
      ))}
    </>
  );
  return agent ? (
    <a {...shared} href={route`#/agents/${agent.name}`}>
      {content}
    </a>
  ) : (
    <div {...shared}>{content}</div>
  );
}

export function AgentGraph(props: {
  agent: AgentDetail;
  project: ProjectView;
  state: ConsoleState;
  isZoomable?: boolean;
}): JSX.Element {
  const { agent, project, state, isZoomable } = props;
  const picture = useMemo(
    () => pictureOf(agent, new Map(project.agents.map((one) => [one.name, one]))),
    [agent, project],
  );
  const { width, height, boxes, arrows } = picture;
  const frame = useRef<HTMLElement>(null);
  const [room, setRoom] = useState(width);
  const [zoom, setZoom] = useState<number>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setRoom(entry?.contentRect.width ?? width));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  const scale = zoom ?? Math.max(LEAST_FIT, Math.min(1, room / width));
  const faulty = new Set(state.diagnostics.filter(({ severity }) => severity === "error").map(({ file }) => file));
  const marker = `arrow-${agent.name}`;
  return (
    <>
      <figure ref={frame} class="graph" aria-label={`Graph of ${agent.name}`}>
        <div class="plane" style={{ width, height, zoom: String(scale) }}>
          {boxes.map((box) => (
            <BoxView key={box.id} box={box} isFaulty={faulty.has(box.agent?.file ?? "")} />
          ))}
          <svg width={width} height={height} aria-hidden="true">
            <marker id={marker} viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto">
              <polygon points="0,0 8,4 0,8" />
            </marker>
            {arrows.map(({ points, isDashed, label, x, y }, index) => (
              <g key={index}>
                <path d={curve(points)} class={isDashed ? "dashed" : ""} marker-end={`url(#${marker})`} />
                {label && (
                  <text x={x} y={y}>
                    {label}
                  </text>
                )}
              </g>
            ))}
          </svg>
        </div>
      </figure>
      {isZoomable && (
        <div class="zoom">
          <Button icon="minus" label="Zoom out" isDisabled={scale < 0.2} onClick={() => setZoom(scale / ZOOM_STEP)} />
          <Button onClick={() => setZoom(undefined)}>Fit</Button>
          <Button icon="plus" label="Zoom in" isDisabled={scale > 2} onClick={() => setZoom(scale * ZOOM_STEP)} />
        </div>
      )}
    </>
  );
}
