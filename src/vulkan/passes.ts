// The pipeline and the commands of a dispatch, and of a draw.
import {
  BLEND_FACTORS,
  BLEND_OPERATIONS,
  type ColorTarget,
  CULL_MODES,
  FRONT_FACES,
  POLYGON_MODES,
  TOPOLOGIES,
} from "../job/draw-state.ts";
import type { DrawEnvironment } from "../job/engine.ts";
import type { LoadedDispatch, LoadedDraw } from "../job/load.ts";
import type { Region } from "../job/memory.ts";
import { COMPARISONS } from "../job/resources.ts";
import type { Texture } from "../job/texture.ts";
import {
  FormatFeature,
  ImageLayout,
  PipelineBindPoint,
  ShaderStage,
  type VkPipelineColorBlendAttachmentState,
  type VkPipelineShaderStageCreateInfo,
  type VkPipelineVertexInputStateCreateInfo,
} from "./api.generated.ts";
import type { PassLayout, ViewOf } from "./descriptors.ts";
import type { Device } from "./device.ts";
import { bufferFormat, formatNumber } from "./formats.ts";
import type { Handle } from "./library.ts";
import type { DeviceMemory } from "./memory.ts";
import type { ReflectedShader } from "./reflect.ts";
import type { Scope } from "./scope.ts";

export interface Pass {
  /** Compiles the shaders, into objects that `scope` owns. */
  createPipeline(scope: Scope): Handle;
  record(commands: Handle, pipeline: Handle): void;
}

const STAGES = { vertex: ShaderStage.Vertex, fragment: ShaderStage.Fragment, compute: ShaderStage.Compute };

function stageInfo(scope: Scope, { stage, code, entry, constants }: ReflectedShader): VkPipelineShaderStageCreateInfo {
  const pMapEntries = [...constants].map(([constantID, { bytes }], index) => ({
    constantID,
    offset: 8 * index,
    size: bytes,
  }));
  const pData = new Uint8Array(BigUint64Array.from(constants.values(), ({ bits }) => bits).buffer);
  return {
    stage: STAGES[stage],
    module: scope.create("ShaderModule", { codeSize: code.byteLength, pCode: code }),
    pName: entry,
    pSpecializationInfo: { pMapEntries, pData },
  };
}

function bind({ vk }: Device, commands: Handle, point: PipelineBindPoint, pipeline: Handle, layout: PassLayout): void {
  const { pipelineLayout, sets, pushConstants } = layout;
  vk.CmdBindPipeline(commands, point, pipeline);
  if (sets.length > 0) vk.CmdBindDescriptorSets(commands, point, pipelineLayout, 0, sets.length, sets, 0, null);
  vk.CmdPushConstants(commands, pipelineLayout, ShaderStage.All, 0, pushConstants.length, pushConstants);
}

export function dispatchPass(
  device: Device,
  groups: LoadedDispatch["groups"],
  shader: ReflectedShader,
  layout: PassLayout,
): Pass {
  const { vk } = device;
  return {
    createPipeline(scope) {
      const info = { stage: stageInfo(scope, shader), layout: layout.pipelineLayout };
      return scope.own("DestroyPipeline", (out) => vk.CreateComputePipelines(device.handle, 0, 1, info, null, out));
    },
    record(commands, pipeline) {
      bind(device, commands, PipelineBindPoint.Compute, pipeline, layout);
      vk.CmdDispatch(commands, ...groups);
    },
  };
}

export function drawPass(
  memory: DeviceMemory,
  { state, environment }: LoadedDraw,
  shaders: ReflectedShader[],
  layout: PassLayout,
  viewOf: ViewOf,
  buffers: Iterable<Region>,
): Pass {
  const { vk, device } = memory.scope;
  const { colors, depth, indices, count, instances, baseVertex, baseInstance } = state;
  if (state.polygonMode !== "fill") device.require("fillModeNonSolid", "draw triangles as lines or points");
  if (depth?.clamp) device.require("depthClamp", "clamp depths");
  if (depth?.bias?.clamp) device.require("depthBiasClamp", "clamp a depth bias");
  const renderArea = { extent: { width: state.width, height: state.height } };
  const formatOf = (target?: { texture: Texture }): number =>
    target ? formatNumber(device, target.texture.view.format) : 0;
  // Load and store operations of 0 keep what the image holds.
  const attachment = (target?: { texture: Texture }) =>
    target ? { imageView: viewOf(target.texture.view), imageLayout: ImageLayout.General } : {};
  // The twins must exist before the upload, so they are not left for `record` to find.
  const vertexBuffers = [...environment.vertexBuffers].map(([binding, { address, size }]) => ({
    binding,
    ...(size > 0 ? memory.locate(address) : { buffer: 0n, offset: 0 }),
  }));
  const indexRegion = indices && [...buffers].find(({ bytes }) => bytes.buffer === indices.buffer);
  const indexBuffer = indexRegion && memory.bufferOf(indexRegion);

  return {
    createPipeline(scope) {
      const info = {
        pNext: device.library.chained("VkPipelineRenderingCreateInfo", {
          pColorAttachmentFormats: Uint32Array.from(colors, formatOf),
          depthAttachmentFormat: formatOf(depth),
        }),
        pStages: shaders.map((shader) => stageInfo(scope, shader)),
        pVertexInputState: vertexInputState(device, environment),
        pInputAssemblyState: {
          topology: TOPOLOGIES.indexOf(state.topology),
          primitiveRestartEnable: +state.primitiveRestart,
        },
        pViewportState: { pViewports: [state.viewport], pScissors: [renderArea] },
        pRasterizationState: {
          cullMode: CULL_MODES.indexOf(state.cull),
          frontFace: FRONT_FACES.indexOf(state.frontFace),
          polygonMode: POLYGON_MODES.indexOf(state.polygonMode),
          depthClampEnable: +(depth?.clamp ?? false),
          depthBiasEnable: +(depth?.bias !== undefined),
          depthBiasConstantFactor: depth?.bias?.constant ?? 0,
          depthBiasSlopeFactor: depth?.bias?.slope ?? 0,
          depthBiasClamp: depth?.bias?.clamp ?? 0,
          lineWidth: 1,
        },
        pMultisampleState: { rasterizationSamples: 1 },
        pDepthStencilState: depth
          ? { depthTestEnable: 1, depthWriteEnable: +depth.write, depthCompareOp: COMPARISONS.indexOf(depth.compare) }
          : {},
        pColorBlendState: { pAttachments: colors.map(blendState), blendConstants: state.blendConstants },
        layout: layout.pipelineLayout,
      };
      return scope.own("DestroyPipeline", (out) => vk.CreateGraphicsPipelines(device.handle, 0, 1, info, null, out));
    },
    record(commands, pipeline) {
      vk.CmdBeginRendering(commands, {
        renderArea,
        layerCount: 1,
        pColorAttachments: colors.map(attachment),
        pDepthAttachment: attachment(depth),
      });
      bind(device, commands, PipelineBindPoint.Graphics, pipeline, layout);
      for (const { binding, buffer, offset } of vertexBuffers) {
        vk.CmdBindVertexBuffers(commands, binding, 1, BigUint64Array.of(buffer), BigUint64Array.of(BigInt(offset)));
      }
      if (!indices) {
        vk.CmdDraw(commands, count, instances, baseVertex, baseInstance);
      } else if (indexBuffer && count > 0) {
        vk.CmdBindIndexBuffer(commands, indexBuffer, indices.byteOffset, +(indices instanceof Uint32Array));
        vk.CmdDrawIndexed(commands, count, instances, 0, baseVertex, baseInstance);
      }
      vk.CmdEndRendering(commands);
    },
  };
}

function vertexInputState(device: Device, { vertexInput }: DrawEnvironment): VkPipelineVertexInputStateCreateInfo {
  const { bindings, attributes } = vertexInput;
  const pVertexBindingDivisors = bindings.filter(({ divisor = 1 }) => divisor !== 1);
  for (const { divisor } of pVertexBindingDivisors) {
    device.require(`vertexAttributeInstanceRate${divisor === 0 ? "Zero" : ""}Divisor`, `use a divisor of ${divisor}`);
  }
  for (const { location, offset } of attributes) {
    device.checkLimit(location + 1, device.limits.maxVertexInputAttributes, "vertex locations");
    device.checkLimit(offset, device.limits.maxVertexInputAttributeOffset, "as an attribute's offset");
  }
  return {
    pNext:
      pVertexBindingDivisors.length > 0
        ? device.library.chained("VkPipelineVertexInputDivisorStateCreateInfoEXT", { pVertexBindingDivisors })
        : null,
    pVertexBindingDescriptions: bindings.map(({ binding, stride, rate }) => ({
      binding,
      stride,
      inputRate: +(rate === "instance"),
    })),
    pVertexAttributeDescriptions: attributes.map((attribute) => ({
      ...attribute,
      format: bufferFormat(device, { name: attribute.format }, FormatFeature.VertexBuffer, "a vertex attribute"),
    })),
  };
}

function blendState(target: ColorTarget | undefined): VkPipelineColorBlendAttachmentState {
  if (!target?.blend) return { colorWriteMask: target?.writeMask };
  const { color, alpha } = target.blend;
  return {
    blendEnable: 1,
    srcColorBlendFactor: BLEND_FACTORS.indexOf(color.src),
    dstColorBlendFactor: BLEND_FACTORS.indexOf(color.dst),
    colorBlendOp: BLEND_OPERATIONS.indexOf(color.op),
    srcAlphaBlendFactor: BLEND_FACTORS.indexOf(alpha.src),
    dstAlphaBlendFactor: BLEND_FACTORS.indexOf(alpha.dst),
    alphaBlendOp: BLEND_OPERATIONS.indexOf(alpha.op),
    colorWriteMask: target.writeMask,
  };
}
