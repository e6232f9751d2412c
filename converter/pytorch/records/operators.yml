# What etforge knows of operators and kernels by their names. docs/operators.md explains the keys.
# The first row that fits counts. Inputs are counted from 0.

operators:
  # Products.
  - is: product
    name: [aten::mm, aten::bmm, aten::mv, aten::dot, aten::vdot, aten::_int_mm, aten::_scaled_mm,
           aten::_scaled_mm_v2, symm_mem::_async_input_mm, _C::machete_mm, sgl_kernel::int8_scaled_mm,
           sgl_kernel::fp8_scaled_mm, sgl_kernel::fp8_blockwise_scaled_mm, sgl_kernel::gptq_gemm,
           trtllm::cublas_scaled_mm]
  - is: product
    name: [aten::addmm, aten::addmm_, aten::_addmm_activation, aten::addbmm, aten::addbmm_,
           aten::addmv, aten::addmv_, aten::baddbmm, aten::baddbmm_]
    a: 1
    b: 2
  - is: grouped_product
    name: [aten::_grouped_mm, aten::_scaled_grouped_mm, aten::_scaled_grouped_mm_v2]
  - {is: linear, name: mkldnn::_linear_pointwise, inputs: 5, b: 2}
  - is: linear
    name: [aten::mkldnn_linear, aten::_weight_int8pack_mm, aten::fbgemm_linear_int8_weight*,
           mkldnn::_linear_pointwise, vllm::rocm_unquantized_gemm, aiter::gemm_a16w16,
           aiter::gemm_a8w8*]
  - {is: linear, name: mkl::_mkl_linear, b: 2}
  # Packed weights do not show their width, but their scales or the result do.
  - {is: product, name: aten::_weight_int4pack_mm*, columns: [3, 1]}
  - {is: product, name: [aten::_mixed_dtypes_linear, aten::fbgemm_linear_fp16_weight*], columns: [2, 0]}
  - {is: product, name: aten::_dyn_quant_matmul_4bit, columns: 4}
  - {is: product, name: _C::awq_gemm, columns: [2, 1]}
  - {is: product, name: _C::cutlass_scaled_fp4_mm, a: 1, b: 2, columns: [0, 1], dtype: fp4}
  - {is: grouped_product, name: _C::cutlass_moe_mm, a: 1, b: 2, columns: [0, 1]}
  - is: product
    name: [_C::cutlass_scaled_mm, _C::cutlass_scaled_mm_azp]
    a: 1
    b: 2
  # Transformer Engine.
  - {is: product, name: tex_ts::te_gemm_ts, b: 5, result: 10}
  - {is: linear, name: _Linear, a: 1, b: 0}
  - {is: linear, name: _LayerNormLinear, b: 3}

  # Convolutions and recurrent layers.
  - {is: convolution, name: [aten::convolution, aten::_convolution]}
  - {is: convolution, name: aten::convolution_backward, backward: true}
  - {is: recurrent, name: aten::mkldnn_rnn_layer, weights: [1, 2]}
  - {is: recurrent, name: aten::mkldnn_rnn_layer_backward, weights: [1, 2], backward: true}
  - {is: recurrent, name: [aten::_cudnn_rnn, aten::miopen_rnn], weights: 1}
  - {is: recurrent, name: [aten::_cudnn_rnn_backward, aten::miopen_rnn_backward], weights: 1, backward: true}

  # PyTorch's attention. The overloads for fp8 have three scales among their inputs.
  - {is: attention, name: aten::_scaled_dot_product_flash_attention, inputs: 10, heads_first: true, causal: 7}
  - {is: attention, name: aten::_scaled_dot_product_flash_attention, heads_first: true, causal: 4}
  - {is: attention, name: aten::_scaled_dot_product_flash_attention_backward, backward: true, heads_first: true, causal: 11}
  - {is: attention, name: aten::_scaled_dot_product_flash_attention_for_cpu, heads_first: true, top_left: true, causal: 4}
  - {is: attention, name: aten::_scaled_dot_product_flash_attention_for_cpu_backward, backward: true, heads_first: true, top_left: true, causal: 7}
  - is: attention
    name: [aten::_scaled_dot_product_efficient_attention, aten::_scaled_dot_product_cudnn_attention]
    heads_first: true
    top_left: true
    causal: 6
  - {is: attention, name: aten::_scaled_dot_product_efficient_attention_backward, backward: true, heads_first: true, top_left: true, causal: 11}
  - {is: attention, name: aten::_scaled_dot_product_cudnn_attention_backward, backward: true, heads_first: true, top_left: true, causal: 14}
  - is: attention
    name: [aten::_scaled_dot_product_fused_attention_overrideable, aten::_scaled_dot_product_attention_math_for_mps]
    heads_first: true
    top_left: true
    causal: 5
  - {is: attention, name: aten::_scaled_dot_product_fused_attention_overrideable_backward, backward: true, heads_first: true, top_left: true, causal: 13}
  - {is: attention, name: aten::_flash_attention_forward, inputs: 18, offsets: 3, longest: 5, causal: 8, window: 14, cache: 16}
  - {is: attention, name: aten::_flash_attention_forward, offsets: 3, longest: 5, causal: 8, window: 11, cache: [13, 15]}
  - {is: attention, name: aten::_flash_attention_forward_no_dropout_inplace, q: 1, offsets: 4, longest: 6, causal: 9, window: 12, cache: [14, 16]}
  - {is: attention, name: aten::_flash_attention_backward, backward: true, offsets: 6, longest: 8, causal: 11, window: 15}
  - {is: attention, name: aten::_efficient_attention_forward, top_left: true, offsets: 4, longest: 6, causal: 9, window_keys: 13, cache: 12}
  - {is: attention, name: aten::_efficient_attention_backward, backward: true, top_left: true, offsets: 6, longest: 8, causal: 14, window_keys: 18}
  - {is: attention, name: aten::_cudnn_attention_forward, heads_first: true, top_left: true, offsets: 4, longest: 6, causal: 10}
  - {is: attention, name: aten::_cudnn_attention_backward, backward: true, heads_first: true, top_left: true, offsets: 9, longest: 11, causal: 14}

  # FlashAttention 2 and 3, with their copies in vLLM and SGLang, and AMD's AITER.
  - {is: attention, name: [flash_attn::_flash_attn_forward, aiter::mha_fwd, aiter::fmha_v3_fwd], causal: 5, window: 6}
  - {is: attention, name: flash_attn::_flash_attn_backward, backward: true, causal: 11, window: 12}
  - {is: attention, name: flash_attn::_flash_attn_varlen_forward, offsets: 3, longest: 5, causal: 9, window: 10, cache: [15, 17]}
  - {is: attention, name: flash_attn::_flash_attn_varlen_backward, backward: true, offsets: 9, longest: 11, causal: 15, window: 16}
  - is: attention
    name: [flash_attn_3::_flash_attn_forward, flash_attn_3::fwd, _vllm_fa3_C::fwd, sgl_kernel::fwd]
    offsets: 7
    longest: 12
    causal: 24
    window: 25
    cache: [11, 14]
  - {is: attention, name: flash_attn_3::_flash_attn_backward, backward: true, offsets: 6, longest: 10, causal: 16, window: 17}
  - {is: attention, name: _vllm_fa2_C::varlen_fwd, offsets: 4, longest: 10, causal: 15, window: 16, cache: [6, 8]}
  - {is: attention, name: [aiter::mha_bwd, aiter::fmha_v3_bwd], backward: true, causal: 8, window: 9}
  - {is: attention, name: [aiter::mha_varlen_fwd, aiter::fmha_v3_varlen_fwd], offsets: 3, longest: 5, causal: 12, window: 13, cache: 19}
  - {is: attention, name: [aiter::mha_varlen_bwd, aiter::fmha_v3_varlen_bwd], backward: true, offsets: 6, longest: 8, causal: 13, window: 14}
  - {is: attention, name: aiter::mha_batch_prefill, offsets: 3, longest: 6, causal: 12, window: 13, cache: 5}

  # These multiply matrices, but their inputs do not say how large.
  - is: unknown
    name: [quantized::linear*, quantized::conv*, quantized::matmul, onednn::qlinear_pointwise*,
           onednn::qconv*_pointwise*, mkldnn::_convolution*, aten::mkldnn_linear_backward_*,
           aten::_cslt_sparse_mm, aten::_sparse_semi_structured_linear, aten::_sparse_semi_structured_*mm,
           "*::*gemm*allreduce*", "*::*matmul*all_reduce*"]

  # The labels of PyTorch's back ends, such as nccl:all_reduce and xccl:send.
  - {is: transfer, name: ["nccl:*", "rccl:*", "xccl:*", "hccl:*", "cncl:*", "mccl:*"]}
  - {is: host_transfer, name: ["gloo:*", "mpi:*", "oneccl_bindings_for_pytorch::cpu_work::*"]}

  # PyTorch's symmetric memory.
  - {is: all_reduce, name: symm_mem::one_shot_all_reduce_copy*, input: 1, group: 3}
  - {is: all_reduce, name: symm_mem::*all_reduce*, group: 2}
  - {is: all_gather, name: symm_mem::multimem_all_gather_out, output: 2, group: 1}
  - {is: all_gather, name: symm_mem::_low_contention_all_gather, group: 1}
  - {is: all_gather, name: symm_mem::fused_all_gather_matmul, group: 3}
  - {is: all_gather, name: symm_mem::fused_all_gather_scaled_matmul, group: 5}
  - {is: reduce_scatter, name: symm_mem::reduce_scatter_out, output: 3, group: 1}
  - {is: reduce_scatter, name: [symm_mem::_low_contention_reduce_scatter, symm_mem::nccl_reduce_scatter_offset], group: 2}
  - {is: reduce_scatter, name: symm_mem::fused_*matmul_reduce_scatter, input: none}
  - {is: reduce, name: symm_mem::multimem_one_shot_reduce_out, root: 2, group: 3}
  - {is: reduce, name: symm_mem::tile_reduce, root: 2, group: 3}
  - {is: broadcast, name: symm_mem::nvshmem_broadcast, root: 1, group: 2}
  - {is: all_to_all, name: symm_mem::nvshmem_all_to_all, group: 2}
  # Their splits are on the device, and their buffers are sized for the worst case.
  - {is: all_to_all, name: symm_mem::all_to_all_vdev*, input: none, group: 4}

  # Serving stacks.
  - {is: all_gather, name: vllm::all_gather, group_size: 2}
  - {is: reduce_scatter, name: vllm::reduce_scatter, group_size: 2}
  - {is: all_gather, name: sglang::reg_all_gather_into_tensor, output: 0, input: 1}
  - {is: reduce_scatter, name: sglang::reg_reduce_scatter_tensor, output: 0, input: 1}
  - {is: all_gather, name: aiter::all_gather_unreg, output: 3}
  - {is: all_gather, name: aiter::all_gather*, output: 2}
  - {is: reduce_scatter, name: aiter::reduce_scatter*, output: 2}
  - {is: all_reduce, name: trtllm::allreduce, members: 6}
  - {is: all_gather, name: trtllm::allgather*, members: 2, uneven: true}
  - {is: reduce_scatter, name: trtllm::reducescatter*, members: 2}
  # These only prepare a call, or decide whether to make one.
  - {is: other, name: [fsdp::*, FSDP::*, "*::*prepare*", "*::maybe_*", "*::init_*", "*::register_*", "*::*workspace*"]}
  # Any library's all-reduce starts with its buffer: those of vLLM, SGLang, AITER, FlashInfer,
  # FBGEMM and DeepSpeed do. Its other collectives need a row for their size.
  - {is: all_reduce, name: ["*::*all_reduce*", "*::*allreduce*"]}
  - {is: all_to_all, name: ["*::*all_to_all*", "*::*alltoall*"], input: none}
  - {is: all_gather, name: ["*::*all_gather*", "*::*allgather*"], input: none}
  - {is: reduce_scatter, name: ["*::*reduce_scatter*", "*::*reducescatter*"], input: none}

  # These multiply no matrices, except in the kernels below that say so.
  - is: other
    name: [fbgemm::*, "*CppNode<SplitLookupFunction*", prims::*, _C_cache_ops::*, torchvision::*]

kernels:
  # Inductor names a kernel after all that it fused, so the start says what it is. A reduction
  # that names a product may be one, as in decoding.
  - {is: elementwise, name: triton_poi_*}
  - {is: unknown, name: [triton_red_*mm_*, triton_per_*mm_*, triton_red_*_mv_*, triton_per_*_mv_*]}
  - {is: other, name: [triton_red_*, triton_per_*, triton_for_*, triton_spl_*]}
  - {is: unknown, name: triton_tem_*}

  # NCCL, NCCLX, RCCL, MSCCL and Ascend's HCCL.
  - is: transfer
    name: ["*ncclKernel*", "*ncclDevKernel*", "*ncclSymk*", "*ncclSymDev*", nccl*Kernel*,
           rccl*, msccl*, "*mscclKernel*", "*mscclpp::*", hcom_*, "*ddaAll*Ipc*", "*ddaReduceScatterIpc*"]

  # The all-reduces of vLLM, SGLang, AITER, TensorRT-LLM, FlashInfer and PyTorch's symmetric memory.
  - {is: all_reduce, name: "*cross_device_reduce_*", group_size: 1}
  - is: all_reduce
    name: ["*reduce_scatter_cross_device_store*", "*allreduce_prototype_twoshot*", "*allReduceQuantFp8*",
           "*allreduce_fusion_kernel*", "*ShotAllReduceKernel*", "*shotAllreduce*Kernel*",
           "*multimem_all_reduce_kernel*", "*_shot_all_reduce_*kernel*", "*allreduce*rmsnorm*"]
  - {is: all_gather, name: ["*multimem_all_gather_kernel*", "*aiter*allgather_*"]}
  - {is: reduce_scatter, name: ["*two_shot_reduce_scatter*", "*aiter*reduce_scatter_*"]}

  # Transformer Engine's userbuffers.
  - {is: all_gather, name: "*userbuffers_fp16_sum_inplace_gpu_*_ag*"}
  - {is: reduce_scatter, name: "*userbuffers_fp16_sum_inplace_gpu_*_rs*"}
  - {is: all_reduce, name: "*userbuffers_fp16_sum_inplace_gpu_*"}
  - {is: send, name: ["*kuserbuffers_pushsend*", "*kuserbuffers_pullsend*"]}
  - {is: recv, name: ["*kuserbuffers_pushrecv*", "*kuserbuffers_pullrecv*"]}

  # Sending tokens to experts and back: DeepEP, MORI, pplx-kernels, TensorRT-LLM and FlashInfer.
  - {is: routing, name: "*deep_ep*_epilogue_impl*"}
  - {is: all_to_all, name: "*deep_ep*intranode::dispatch*", group_size: 0}
  - {is: all_to_all, name: "*deep_ep*intranode::combine*", group_size: 1}
  - is: all_to_all
    name: ["*deep_ep*::dispatch*", "*deep_ep*::combine*", "*deep_ep*::hybrid_*_impl*",
           "*dpsk::ep*::dispatch*", "*dpsk::ep*::combine*", "*::dispatchKernel<*", "*::combineKernel<*",
           "*moeAllToAllKernel*", "*moeA2ADispatchKernel*", "*moeA2ACombineKernel*", "*ulysses_a2a_kernel*",
           "*EpDispatch*Node*Kernel*", "*EpCombine*Node*Kernel*", "*Ep*LowLatencyAsync*Transfer*"]
  - {is: routing, name: ["*deep_ep::*", "*dpsk::ep::*", "*moeA2A*", EpDispatch*, EpCombine*, "*mori::moe::*"]}

  # These multiply matrices, whichever operator launched them.
  - is: unknown
    name: ["*cutlass*", "*xmma*", "*nvjet*", "*Cijk_*", "*matmul*", "bmm_*", "*flash_fwd*", "*flash_bwd*",
           "*flash::*", "*mha*", "*attn*", "*attention*", "*Attention*", "*arlin*", "*fused_moe*"]
  - {is: other, name: "*fbgemm*"}
  - {is: unknown, name: ["*gemm*", "*Gemm*", "*gemv*", "*grouped_conv*", "*mul_mat*", "*_linear_kernel*"]}

  # These do not.
  - {is: norm, name: ["*rmsnorm*", "*Rmsnorm*", "*layernorm*", "*groupnorm*"]}
  - is: other
    name: ["*at::native::*", "*at_cuda_detail::*", "*cub::*", "*rocprim*", "*multi_tensor_apply*",
           "*CudaCodeGen::*", "*nvfuser*", "*rotary*", "*Rotary*", "*_rope*", "*act_and_mul*",
           "*quant_kernel*", "*reshape_and_cache*", "*topk*", "*moe_align*", "*splitKreduce*",
           "*oneRankReduce*", "*store_kvcache*", "*routing*", "*quantize*", "*cast_transpose*",
           batched_transpose_*, SubTensorOp*]
