import { curveBasis, line } from 'd3-shape';
import { useMemo, type ReactNode } from 'react';
import type { Path } from '../../../client/aws/index.ts';
import type { SlotDetail } from '../../../client/views/index.ts';
import {
  draw,
  LINE_HEIGHT,
  MAP_HEADER,
  type Arrow,
  type Box,
  type Drawing,
  type Flow,
  type Point,
} from './graph-layout.ts';
import { MARKS } from './marks.tsx';
import { AwsLink, Card } from './parts.tsx';
import { count, figure } from './words.ts';

const curve = line<Point>(
  ({ x }) => x,
  ({ y }) => y,
).curve(curveBasis);

/** The execution's own definition, drawn and marked with its history. */
export function StateGraph({ detail }: { detail: SlotDetail }): ReactNode {
  const { definition, path, children } = detail;
  const drawing = useMemo(() => draw(JSON.parse(definition) as Flow), [definition]);
  return (
    <Card title="State machine">
      <svg
        className="graph"
        viewBox={`0 0 ${drawing.width} ${drawing.height}`}
        role="group"
        aria-label="States"
      >
        {['idle', 'taken'].map((id) => (
          <marker
            key={id}
            id={id}
            refX="7"
            refY="4"
            markerWidth="8"
            markerHeight="8"
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 0 8 4 0 8z" />
          </marker>
        ))}
        <Workflow
          drawing={drawing}
          path={path && children?.failed ? withFailedMaps(path, drawing) : path}
          childPath={children?.sample?.path ?? (path && { states: {}, transitions: [] })}
        />
      </svg>
      {children && (
        <footer>
          <span>
            Pass {children.pass.number} of round {children.pass.round} has{' '}
            {count(children.total, 'child', 'children')}
            {children.failed > 0
              ? `, of which ${figure(children.failed)} failed. The Map shows one that failed.`
              : '. The Map shows one of them.'}{' '}
            <AwsLink url={children.sample?.url} />
          </span>
        </footer>
      )}
    </Card>
  );
}

/** The Map tolerates every failure, so its own history says that it succeeded. */
function withFailedMaps(path: Path, { boxes }: Drawing): Path {
  const states = { ...path.states };
  for (const { name, inner } of boxes) {
    if (inner && states[name]?.status === 'succeeded') states[name] = { ...states[name], status: 'failed' };
  }
  return { ...path, states };
}

function Workflow(props: {
  drawing: Drawing;
  path: Path | undefined;
  childPath?: Path | undefined;
}): ReactNode {
  const { drawing, path, childPath } = props;
  // With no execution to show, no way is fainter than another.
  const taken = (arrow: Arrow): boolean =>
    !path || path.transitions.some(([from, to]) => from === arrow.from && to === arrow.to);
  return (
    <>
      {drawing.arrows.map((arrow, index) => (
        <Transition key={index} arrow={arrow} taken={taken(arrow)} />
      ))}
      {drawing.boxes.map((box) => (
        <g key={box.name} transform={`translate(${box.x - box.width / 2} ${box.y - box.height / 2})`}>
          <State box={box} path={path} />
          {box.inner && (
            <g transform={`translate(0 ${MAP_HEADER})`}>
              <Workflow drawing={box.inner} path={childPath} />
            </g>
          )}
        </g>
      ))}
    </>
  );
}

function State({ box, path }: { box: Box; path: Path | undefined }): ReactNode {
  const { name, lines, type, width, height, inner } = box;
  const visited = path?.states[name];
  const mark = visited && MARKS[visited.status];
  const story = mark ? mark.label.toLowerCase() : path && 'not entered';
  const times = visited && visited.visits > 1 ? ` ×${visited.visits}` : '';
  const classes = ['state', mark?.tone ?? (path ? 'idle' : 'plain'), inner && 'map'].filter(Boolean);
  const left = mark ? 32 : inner ? 14 : width / 2;
  return (
    <g
      className={classes.join(' ')}
      role="img"
      aria-label={story ? `${name}: ${story}${times}` : name}
      textAnchor={mark || inner ? 'start' : 'middle'}
    >
      <rect width={width} height={height} rx={type === 'Succeed' || type === 'Fail' ? 21 : 8} />
      {mark && <mark.Icon x={11} y={inner ? 13 : height / 2 - 8} size={16} strokeWidth={3} />}
      {lines.map((text, index) => (
        <text key={index} x={left} y={18 + index * LINE_HEIGHT} className="name">
          {text}
        </text>
      ))}
      <text x={left} y={18 + lines.length * LINE_HEIGHT}>
        {[type + times, visited?.status !== 'succeeded' && visited?.status].filter(Boolean).join(' · ')}
      </text>
    </g>
  );
}

function Transition({ arrow, taken }: { arrow: Arrow; taken: boolean }): ReactNode {
  const { points, lines, catches, x = 0, y = 0 } = arrow;
  const way = taken ? 'taken' : 'idle';
  return (
    <g className={`arrow ${way}`} aria-hidden>
      <path
        d={curve(points) ?? ''}
        markerEnd={`url(#${way})`}
        strokeDasharray={catches ? '5 3' : undefined}
      />
      {lines.map((text, index) => (
        <text key={text} x={x} y={y + 4 + LINE_HEIGHT * (index - (lines.length - 1) / 2)}>
          {text}
        </text>
      ))}
    </g>
  );
}
