//! FXC, the shader compiler that comes with Windows. DX12 uses it where DXC is absent.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::time::Instant;

use naga::back::hlsl::ShaderModel;
use rayon::prelude::*;

use crate::kernels::kernels;
use crate::to_hlsl;

/// The only flag that wgpu sets.
const ENABLE_STRICTNESS: u32 = 1 << 11;

/// An `ID3DBlob`.
#[repr(C)]
struct Blob {
    methods: &'static BlobMethods,
}

#[repr(C)]
struct BlobMethods {
    of_unknown: [usize; 3],
    pointer: unsafe extern "system" fn(*const Blob) -> *const u8,
    size: unsafe extern "system" fn(*const Blob) -> usize,
}

#[link(name = "d3dcompiler_47", kind = "raw-dylib")]
unsafe extern "system" {
    fn D3DCompile(
        source: *const u8,
        length: usize,
        name: *const c_char,
        defines: *const c_void,
        include: *const c_void,
        entry: *const c_char,
        target: *const c_char,
        flags: u32,
        effect_flags: u32,
        code: &mut *const Blob,
        messages: &mut *const Blob,
    ) -> i32;
}

/// The bytecode, or the compiler's messages.
fn compile(source: &str, entry: &str) -> Result<Vec<u8>, String> {
    let entry = CString::new(entry).unwrap();
    let (mut code, mut messages) = (ptr::null(), ptr::null());
    // SAFETY: the texts outlive the call, which leaves null or a blob that is never released.
    unsafe {
        let status = D3DCompile(
            source.as_ptr(),
            source.len(),
            entry.as_ptr(),
            ptr::null(),
            ptr::null(),
            entry.as_ptr(),
            c"cs_5_1".as_ptr(),
            ENABLE_STRICTNESS,
            0,
            &mut code,
            &mut messages,
        );
        let bytes = |blob: *const Blob| match blob.as_ref() {
            Some(Blob { methods }) => {
                std::slice::from_raw_parts((methods.pointer)(blob), (methods.size)(blob))
            }
            None => &[],
        };
        match status {
            0.. => Ok(bytes(code).to_vec()),
            _ => Err(String::from_utf8_lossy(bytes(messages)).replace('\0', "")),
        }
    }
}

/// Wine has a library of the same name, which is another compiler.
#[test]
fn the_compiler_is_microsofts() {
    let code = compile("[numthreads(1, 1, 1)] void main() {}", "main").unwrap();
    assert!(String::from_utf8_lossy(&code).contains("Microsoft (R) HLSL Shader Compiler"));
}

#[test]
fn fxc_compiles_every_kernel() {
    let refusals: Vec<_> = (kernels().into_par_iter().with_max_len(1))
        .filter_map(|kernel| {
            let (source, entry) = to_hlsl(&kernel, ShaderModel::V5_1).unwrap();
            let started = Instant::now();
            let compiled = compile(&source, &entry);
            println!(
                "{:6.1} s  {}",
                started.elapsed().as_secs_f32(),
                kernel.label
            );
            Some(format!("{}: {}", kernel.label, compiled.err()?))
        })
        .collect();
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
}
