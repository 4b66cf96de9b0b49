import { createGuide } from "@/generated";
import { store } from "@/store";

const guide = createGuide({ store });

export async function POST(request: Request) {
  const { question, sessionId } = await request.json();
  return Response.json(await guide.forward({ question }, { sessionId }));
}
