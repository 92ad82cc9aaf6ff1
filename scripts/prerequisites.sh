# shellcheck shell=bash
# Finds what building and rendering need. On Debian and Ubuntu it installs what is missing;
# elsewhere it names it and stops. Source this file.

missing_packages=()
missing_names=()

# need WHAT DEBIAN_PACKAGES HINT: notes that WHAT is missing.
need() {
    local packages
    read -ra packages <<<"$2"
    missing_packages+=("${packages[@]}")
    missing_names+=("$1 ($3)")
}

has_command() {
    command -v "$1" >/dev/null 2>&1
}

has_library() {
    local libraries
    libraries=$(PATH="$PATH:/sbin:/usr/sbin" ldconfig -p 2>/dev/null) || return 0
    [[ $libraries == *"$1"* ]]
}

has_display() {
    [[ $(uname -s) != Linux || -n ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]]
}

has_vulkan_driver() {
    [[ -n ${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-} ]] && return 0
    local folder
    for folder in /usr/share /usr/local/share /etc /run/opengl-driver/share; do
        # A hardware driver is of no use without its device; lavapipe needs none.
        compgen -G "$folder/vulkan/icd.d/lvp_icd*.json" >/dev/null && return 0
        if compgen -G "$folder/vulkan/icd.d/*.json" >/dev/null; then
            [[ -e /dev/dri || -e /dev/nvidiactl || -e /dev/dxg ]] && return 0
        fi
    done
    return 1
}

need_build_and_render_tools() {
    if ! has_command cargo; then
        echo "Rust is missing. Install it with rustup, then run this again." >&2
        exit 1
    fi
    case $(uname -s) in
    Linux)
        has_command "${CXX:-c++}" || need "a C++ compiler" "g++" "g++ or clang++"
        has_library libvulkan.so.1 || need "the Vulkan loader" "libvulkan1" "vulkan-loader"
        has_vulkan_driver ||
            need "a Vulkan driver" "mesa-vulkan-drivers" "your GPU's, or Mesa's lavapipe"
        ;;
    Darwin)
        xcode-select -p >/dev/null 2>&1 || need "a C++ compiler" "" "xcode-select --install"
        ;;
    esac
}

need_window_libraries() {
    [[ $(uname -s) == Linux && -z ${WAYLAND_DISPLAY:-} ]] || return 0
    has_library libxkbcommon-x11.so.0 ||
        need "X11 keyboard support" "libxkbcommon-x11-0" "libxkbcommon-x11"
    has_library libXcursor.so.1 || need "X11 cursors" "libxcursor1" "libXcursor"
    has_library libXi.so.6 || need "X11 input" "libxi6" "libXi"
    has_library libX11-xcb.so.1 || need "Xlib" "libx11-xcb1" "libX11"
}

install_missing() {
    ((${#missing_names[@]})) || return 0
    echo "This machine lacks:" >&2
    printf '  %s\n' "${missing_names[@]}" >&2
    if ! has_command apt-get; then
        echo "Install these with your system's package manager, then run this again." >&2
        exit 1
    fi
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if ((EUID != 0)); then
        if ! has_command sudo; then
            echo "As root, run: apt-get install ${missing_packages[*]}" >&2
            exit 1
        fi
        as_root=(sudo "${as_root[@]}")
    fi
    echo "Installing with apt-get: ${missing_packages[*]}" >&2
    # One unreachable extra repository fails the update, and need not stop the install.
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing_packages[@]}" >&2
    missing_packages=()
    missing_names=()
}

# Installs Debian's Blender and the `bpy` package, whose Python it names in BPY.
install_blenders() {
    has_command blender || need "Blender" "blender" "blender"
    /usr/bin/python3 -c 'import numpy' 2>/dev/null || need "NumPy, for Blender" "python3-numpy" "numpy"
    install_missing
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/lodestone/bpy-5.0.1
    BPY=$folder/bin/python
    if ! "$BPY" -c 'import bpy' 2>/dev/null; then
        python3 -m venv --clear "$folder"
        "$folder/bin/pip" install --quiet bpy==5.0.1
    fi
}
