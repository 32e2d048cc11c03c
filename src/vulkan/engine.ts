// Runs a loaded job on a device, in this process. A driver's crash is then ours: see isolated.ts.
import { InternalError } from "../base/errors.ts";
import type { Environment } from "../job/engine.ts";
import type { LoadedJob } from "../job/load.ts";
import type { ImageView } from "../job/resources.ts";
import { ImageUsage } from "./api.generated.ts";
import { type Binding, bindingsOf, createLayout, IMAGE_USAGES, type ViewOf } from "./descriptors.ts";
import { DeviceImage } from "./images.ts";
import type { DeviceMemory } from "./memory.ts";
import { dispatchPass, drawPass, type Pass } from "./passes.ts";
import { type ReflectedShader, reflectShader } from "./reflect.ts";

/** A job whose resources are on the device. It must have been loaded into `memory`. */
export class DeviceJob {
  /** The dispatch, and then the draws. */
  readonly passes: Pass[] = [];
  /** By simulated address. */
  private readonly images = new Map<number, DeviceImage>();

  constructor(
    private readonly memory: DeviceMemory,
    job: LoadedJob,
  ) {
    const { device } = memory.scope;
    // An image is made for its uses, so all passes are planned before any is built.
    const usages = new Map<number, number>();
    const use = ({ address }: ImageView, usage = 0): unknown => usages.set(address, (usages.get(address) ?? 0) | usage);
    const plan = (shaders: ReflectedShader[], environment: Environment) => {
      const bindings: Binding[] = bindingsOf(shaders, environment);
      for (const { type, elements } of bindings) {
        for (const element of elements) if (element?.image) use(element.image, IMAGE_USAGES[type]);
      }
      return { shaders, layout: () => createLayout(memory, bindings, environment.pushConstants, this.viewOf) };
    };
    const { dispatch } = job;
    const compute = dispatch && plan([reflectShader(dispatch.shader, dispatch.specialization)], dispatch.environment);
    const draws = job.draws.map(({ vertex, fragment, specialization, environment, state }) => {
      for (const target of state.colors) if (target) use(target.texture.view, ImageUsage.ColorAttachment);
      if (state.depth) use(state.depth.texture.view, ImageUsage.DepthStencilAttachment);
      return plan(
        [vertex, fragment].map((shader) => reflectShader(shader, specialization)),
        environment,
      );
    });

    for (const { view } of job.images.values()) {
      const usage = usages.get(view.address);
      if (usage) this.images.set(view.address, new DeviceImage(memory, view, usage));
    }
    if (dispatch && compute)
      this.passes.push(dispatchPass(device, dispatch.groups, compute.shaders[0], compute.layout()));
    draws.forEach(({ shaders, layout }, index) => {
      this.passes.push(drawPass(memory, job.draws[index], shaders, layout(), this.viewOf, job.buffers.values()));
    });
    memory.transfer("upload");
    memory.scope.submit((commands) => {
      for (const image of this.images.values()) image.transfer(commands, "upload");
    });
  }

  /** Runs every pass, and leaves the results in the job's regions. */
  run(): void {
    const { scope } = this.memory;
    for (const pass of this.passes) {
      const pipeline = pass.createPipeline(scope);
      scope.submit((commands) => pass.record(commands, pipeline));
    }
    this.download();
  }

  download(): void {
    this.memory.scope.submit((commands) => {
      for (const image of this.images.values()) if (image.isWritten) image.transfer(commands, "download");
    });
    this.memory.transfer("download");
  }

  private readonly viewOf: ViewOf = ({ address }) => {
    const image = this.images.get(address);
    if (!image) throw new InternalError(`no image was planned at ${address}`);
    return image.view;
  };
}
