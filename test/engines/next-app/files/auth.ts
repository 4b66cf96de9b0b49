/** Stands in for an application's own sign-in. */
export async function signedIn(request: Request) {
  const id = /\buser=(\w+)/.exec(request.headers.get("cookie") ?? "")?.[1];
  return id ? { id } : undefined;
}
