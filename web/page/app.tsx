/** The page: it holds the state, and lays the parts out. */
import { Fragment, type VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Catalog, JobFault, Settings } from "../protocol.ts";
import { Message, Select } from "./controls.tsx";
import { Details, type Tab } from "./details/details.tsx";
import { JobTools, JobView, NoJob } from "./details/job.tsx";
import { Problems } from "./details/problems.tsx";
import { Reflection } from "./details/reflection.tsx";
import { Registers } from "./details/registers.tsx";
import { Statistics } from "./details/statistics.tsx";
import { FileList } from "./file-list.tsx";
import { OutputPane } from "./panes/output-pane.tsx";
import { SourcePane } from "./panes/source-pane.tsx";
import { SpirvPane, stemOf } from "./panes/spirv-pane.tsx";
import { Splitter } from "./splitter.tsx";
import { draftJob } from "./state/drafts.ts";
import { lighting, NOWHERE } from "./state/lighting.ts";
import type { Side } from "./state/side.ts";
import { spotOfFault, useFindings } from "./state/use-findings.ts";
import { useJob } from "./state/use-job.ts";
import { useOutput, useShader } from "./state/use-shader.ts";
import { useWorkspace } from "./state/use-workspace.ts";
import { type Layout, TopBar } from "./top-bar.tsx";
import { useWindowEvents } from "./window-events.ts";

const PLAIN = { optimize: undefined, guard: false, options: "" };

export function App({ catalog: { targets, engines } }: { catalog: Catalog }): VNode {
  const workspace = useWorkspace();
  const isDragging = useWindowEvents(workspace);
  const [layout, setLayout] = useState<Layout>({ files: true, source: true, spirv: true, compare: false });
  const [tab, setTab] = useState<Tab>("Statistics");
  const [settingsA, setSettingsA] = useState<Settings>({ ...PLAIN, target: targets[0] });
  const [settingsB, setSettingsB] = useState<Settings>({ ...PLAIN, target: targets[1] });
  const [pointIndex, setPointIndex] = useState(0);
  /** A SPIR-V line, or a fault, to go to once its shader and its pane are there. */
  const [destination, setDestination] = useState<number | JobFault>();

  const { shader: entry, picked } = workspace;
  const shader = useShader(entry, entry && workspace.edits.get(entry));
  const { module, isBroken } = shader;
  const points = module?.entryPoints ?? [];
  const point = points.at(pointIndex) ?? points.at(0);
  const both: Side[] = [
    { name: "A", settings: settingsA, onSettings: setSettingsA, call: useOutput(entry, module, point, settingsA) },
    {
      name: "B",
      settings: settingsB,
      onSettings: setSettingsB,
      call: useOutput(entry, module, point, layout.compare ? settingsB : undefined),
    },
  ];
  const sides = both.slice(0, layout.compare ? 2 : 1);
  const job = useJob(workspace);
  const findings = useFindings(entry, shader, sides, job.call);

  useLayoutEffect(() => {
    setPointIndex(0);
    lighting.pin(NOWHERE);
  }, [entry]);
  // A shader opens at what is wrong with it, unless the user is already at work in it.
  useLayoutEffect(() => {
    if (findings.first && lighting.pinned === NOWHERE && entry && !workspace.edits.has(entry))
      lighting.pin(findings.first);
  }, [findings]);
  useLayoutEffect(() => {
    if (picked?.role === "job") setTab("Job");
    else if (!workspace.job) setTab((shown) => (shown === "Job" ? "Statistics" : shown));
  }, [picked]);
  useLayoutEffect(() => {
    if (destination === undefined || shader.call.busy) return;
    const line = typeof destination === "number" ? destination : module && spotOfFault(module, destination).spirv;
    if (line) lighting.goTo(line);
    setDestination(undefined);
  }, [destination, shader.call.busy]);

  function goTo(place: number | JobFault): void {
    if (typeof place !== "number" && place.shader !== entry?.path) {
      const faulted = workspace.job?.group.entries.find(({ path }) => path === place.shader);
      if (!faulted) return;
      workspace.pick(faulted);
    }
    setLayout({ ...layout, spirv: true });
    setDestination(place);
  }

  const panes: VNode[] = [];
  if (entry) {
    const output = sides[0].call.answer?.output;
    if (layout.source && shader.hasSource)
      panes.push(
        <SourcePane key="source" source={module?.source} output={output} notes={findings.source} stale={isBroken} />,
      );
    if (layout.spirv) panes.push(<SpirvPane key="SPIR-V" {...{ entry, shader, workspace }} notes={findings.spirv} />);
    for (const side of sides) {
      const title = layout.compare ? `Output ${side.name}` : "Output";
      panes.push(<OutputPane key={side.name} {...{ side, title, targets, isBroken }} stem={stemOf(entry)} />);
    }
  }

  const jobEntry = workspace.job;
  const draft =
    entry && point?.stage === "compute" ? () => workspace.add(draftJob(entry, point), entry.group) : undefined;
  const views: Record<Tab, () => VNode> = {
    Problems: () => <Problems problems={findings.problems} onGo={goTo} />,
    Statistics: () => <Statistics sides={sides} />,
    Registers: () => <Registers sides={sides} />,
    Reflection: () => <Reflection point={point} />,
    Job: () =>
      jobEntry ? (
        <JobView key={jobEntry.id} job={job} onEdit={(text) => workspace.edit(jobEntry, text)} onFault={goTo} />
      ) : (
        <NoJob onDraft={draft} />
      ),
  };
  const isLoading = module ? sides[0].call.busy && !sides[0].call.answer : shader.call.busy && !shader.call.answer;
  const alarms = { Problems: findings.problems.length, Job: job.call.answer?.faults.length };

  return (
    <>
      <TopBar hasSource={shader.hasSource} workspace={workspace} layout={layout} onLayout={setLayout}>
        {point && points.length > 1 && (
          <Select
            label="Entry point"
            value={point}
            options={points}
            nameOf={(each) => `${each.name} (${each.stage})`}
            onPick={(each) => setPointIndex(points.indexOf(each))}
          />
        )}
      </TopBar>
      {workspace.refusal !== undefined && (
        <div class="banner" role="alert">
          <span class="grow">{workspace.refusal}</span>
          <button type="button" onClick={workspace.dismiss}>
            Dismiss
          </button>
        </div>
      )}
      <div class="body">
        {layout.files && <FileList workspace={workspace} />}
        <main>
          <div class="panes">
            {panes.map((pane, n) => (
              <Fragment key={pane.key}>
                {n > 0 && <Splitter label={`Width of pane ${n}`} isUpright />}
                {pane}
              </Fragment>
            ))}
            {!entry && picked && (
              <Message title="The job's shaders are not open">
                <p>Open the folder that holds the job and its shaders.</p>
              </Message>
            )}
          </div>
          <Splitter label="Height of the panes" isUpright={false} />
          <Details
            tab={tab}
            onTab={setTab}
            alarms={alarms}
            tools={tab === "Job" && jobEntry && <JobTools job={job} engines={engines} />}
          >
            {isLoading && tab !== "Job" ? <div class="message waiting">Working…</div> : views[tab]()}
          </Details>
        </main>
      </div>
      {isDragging && <div class="drop">Drop shaders, libraries, archives or a folder</div>}
    </>
  );
}
