# Megatron-LM pre-training on made-up data, which loads GPUs, NVLink and the network together.
definitions:
  parameters: &parameters
    steps: {type: integer, minimum: 10, default: 50, depth: true, description: Training steps. The first five are warm-up. Raise timeout along with it.}
    sourceRepo:
      description: Where to clone Megatron-LM from, unless the image has it at /opt/megatron-lm.
      type: repository
      default: https://github.com/NVIDIA/Megatron-LM.git
    sourceRef: {type: text, default: core_v0.15.2, description: The tag or branch to clone.}
    sourceSecret:
      description: A Secret whose keys username and password, if it exists, are used for the clone.
      type: name
      default: seatrial-source
    checkpointEvery: {type: integer, minimum: 1, default: 25, description: "Steps between checkpoints, if a volume is mounted at /checkpoints."}

  training: &training
    scope: rack
    image: nvcr.io/nvidia/pytorch:25.08-py3
    parser: megatron
    loadsGPUs: true
    timeout: 1h
    firstStepTimeout: 20m
    stallTimeout: 5m
    resources:
      requests: {cpu: 64, memory: 500Gi}
      limits: {cpu: 128, memory: 800Gi}
    env:
      SOURCE_REPO: ${sourceRepo}
      SOURCE_REF: ${sourceRef}
      SOURCE_USERNAME: {valueFrom: {secretKeyRef: {name: "${sourceSecret}", key: username, optional: true}}}
      SOURCE_PASSWORD: {valueFrom: {secretKeyRef: {name: "${sourceSecret}", key: password, optional: true}}}
      GIT_TERMINAL_PROMPT: 0
      CUDA_DEVICE_MAX_CONNECTIONS: 1
      NCCL_DEBUG: INFO
      NCCL_IB_TIMEOUT: 19
      NCCL_NET_GDR_C2C: 1
      NVTE_BWD_LAYERNORM_SM_MARGIN: 16
      NVTE_FWD_LAYERNORM_SM_MARGIN: 16
      NVTE_FUSED_ATTN: 0
      PYTORCH_CUDA_ALLOC_CONF: expandable_segments:True
      TORCHINDUCTOR_WORKER_START: fork
      TORCH_NCCL_AVOID_RECORD_STREAMS: 1
      TORCH_NCCL_HIGH_PRIORITY: 1
      UCX_MEM_CUDA_HOOK_MODE: none
      UCX_MEM_MALLOC_HOOKS: "n"
      UCX_MEM_MMAP_HOOK_MODE: none
    # The arguments give the model's size. All else is the same for both.
    command:
      - sh
      - -c
      - |
        untested() { echo "SEATRIAL_UNTESTED $1"; exit 1; }
        source=/opt/megatron-lm
        if [ ! -e $source/pretrain_gpt.py ]; then
          source=$(mktemp -d)
          git -c credential.helper='!login() { echo "username=$SOURCE_USERNAME"; echo "password=$SOURCE_PASSWORD"; }; login' \
            clone --quiet --depth 1 --branch "$SOURCE_REF" -- "$SOURCE_REPO" "$source" ||
            untested "could not clone $SOURCE_REPO at $SOURCE_REF; set with.sourceRepo to a mirror"
        fi
        cd "$source" || untested "could not enter $source"
        ls megatron/core/datasets/helpers_cpp*.so >/dev/null 2>&1 ||
          pip install --quiet --no-deps --no-build-isolation --editable . || untested "could not build Megatron's dataset helpers"

        saved=/checkpoints/$SEATRIAL_GANG
        if [ -d /checkpoints ]; then
          set -- "$@" --save "$saved" --load "$saved" --save-interval ${checkpointEvery} --ckpt-format torch_dist
        fi
        PYTHONPATH=$source torchrun --nnodes "$PET_NNODES" --nproc-per-node "$PET_NPROC_PER_NODE" --node-rank "$PET_NODE_RANK" \
          --master-addr "$PET_MASTER_ADDR" --master-port "$PET_MASTER_PORT" pretrain_gpt.py \
          --tensor-model-parallel-size ${tensorParallel} --pipeline-model-parallel-size 1 --sequence-parallel \
          --micro-batch-size 1 --global-batch-size $((PET_NNODES * PET_NPROC_PER_NODE)) \
          --train-iters ${steps} --eval-interval ${steps} --eval-iters 1 --log-interval 1 --log-throughput \
          --seq-length 8192 --max-position-embeddings 8192 --bf16 --use-mcore-models --attention-backend flash \
          --group-query-attention --num-query-groups 8 --kv-channels 128 --normalization RMSNorm --squared-relu \
          --position-embedding-type rope --rotary-base 1000000 --rotary-percent 1.0 --init-method-std 0.014 \
          --untie-embeddings-and-output-weights --disable-bias-linear --attention-dropout 0.0 --hidden-dropout 0.0 \
          --lr 6e-4 --min-lr 6e-6 --lr-decay-style cosine --lr-decay-iters 1830030 --lr-warmup-iters 5 \
          --weight-decay 0.1 --clip-grad 1.0 --adam-beta1 0.9 --adam-beta2 0.95 \
          --use-distributed-optimizer --overlap-grad-reduce --overlap-param-gather --manual-gc \
          --mock-data --tokenizer-type NullTokenizer --vocab-size 131072 --num-workers 1 \
          --no-mmap-bin-files --no-create-attention-mask-in-dataloader "$@" || exit
        # Resuming a finished run would train nothing. The last node is the one that has seen it finish.
        [ "$PET_NODE_RANK" != $((PET_NNODES - 1)) ] || rm -rf "$saved"
      - train

checks:
  - name: nemotron5-8b
    family: training
    description: Trains an 8-billion-parameter model under torchrun. It needs 4 GPUs or more.
    parameters: *parameters
    settings:
      <<: *training
      minGPUs: 4
      tensorParallel: 1
      args: [--num-layers, 32, --hidden-size, 4096, --ffn-hidden-size, 21504, --num-attention-heads, 32, --distributed-timeout-minutes, 60]
    variants:
      - {when: {gpu: h100}, settings: {tensorParallel: 2}}
      - {when: {gpu: {in: [l40, l40s, rtxpro6000]}}, settings: {tensorParallel: 4}}
      - {when: {gpu: a100}, settings: {tensorParallel: 8}}

  - name: nemotron5-56b
    family: training
    description: Trains a 56-billion-parameter model under torchrun. It needs 32 GPUs or more.
    parameters: *parameters
    settings:
      <<: *training
      minGPUs: 32
      tensorParallel: 4
      args: [--num-layers, 79, --hidden-size, 8192, --ffn-hidden-size, 32768, --num-attention-heads, 64, --distributed-timeout-minutes, 230]
    variants:
      - {when: {gpu: {in: [h100, a100]}}, settings: {tensorParallel: 8}}
