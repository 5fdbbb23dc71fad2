"""accelerate launch train/clsgan.py --data DATA --out RUN"""

from cls_gan.cli_training import Train
from gan_kit.command_line import run_command

if __name__ == "__main__":
    run_command(Train)
